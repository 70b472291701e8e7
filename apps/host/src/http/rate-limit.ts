/** Returns 0 if `name` may go ahead, or else the seconds until it may. */
export type RateLimit = (name: string, perMinute: number) => number;

/** A token bucket for each name, holding one minute's worth, so that bursts are free. */
export function rateLimit(): RateLimit {
  const buckets = new Map<string, { left: number; at: number }>();
  return (name, perMinute) => {
    const perMs = perMinute / 60_000;
    const now = performance.now();
    const bucket = buckets.get(name) ?? { left: perMinute, at: now };
    const left = Math.min(perMinute, bucket.left + (now - bucket.at) * perMs);
    if (left < 1) return Math.ceil((1 - left) / perMs / 1000);
    buckets.set(name, { left: left - 1, at: now });
    return 0;
  };
}
