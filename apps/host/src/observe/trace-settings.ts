import { log } from './log.js';

const PROTOCOLS = ['http/protobuf', 'http/json'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** How OpenTelemetry's standard variables ask for spans to be sent, if they ask at all. */
export function wantedProtocol(env: NodeJS.ProcessEnv = process.env): Protocol | undefined {
  const setting = (name: string): string | undefined => env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const ofOtlp = (name: string): string | undefined =>
    setting(`EXPORTER_OTLP_TRACES_${name}`) ?? setting(`EXPORTER_OTLP_${name}`);
  const exporters = setting('TRACES_EXPORTER') ?? (ofOtlp('ENDPOINT') ? 'otlp' : 'none');
  if (exporters === 'none' || setting('SDK_DISABLED') === 'true') return undefined;

  const asked = exporters.split(/ *, */).includes('otlp') ? (ofOtlp('PROTOCOL') ?? PROTOCOLS[0]) : exporters;
  const protocol = PROTOCOLS.find((each) => each === asked);
  // These variables may have been meant for the client that launched us, so they must not stop the gateway.
  if (!protocol)
    log('warn', 'traces', `No spans are sent: Wary has OTLP as ${PROTOCOLS.join(' and ')}, not "${asked}".`);
  return protocol;
}
