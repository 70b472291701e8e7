import { setTimeout as sleep } from 'node:timers/promises';

/** Runs `round` every second, until Ctrl-C or SIGTERM. */
export async function watch(round: (stopping: AbortSignal) => Promise<void>): Promise<void> {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => stop.abort());
  while (!stop.signal.aborted) {
    await round(stop.signal);
    await sleep(1000, undefined, { signal: stop.signal }).catch(() => {});
  }
}
