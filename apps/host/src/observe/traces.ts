import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import type { CallReport } from '@wary-mcp/guard-kit';
import { IDENTITY } from '../identity.js';
import type { Protocol } from './trace-settings.js';

export interface Traces {
  addCall(report: CallReport): void;
  /** Sends what is left. */
  close(): Promise<void>;
}

const propagator = new W3CTraceContextPropagator();

/** The SDK reads the other standard variables: the endpoint, headers, sampler and resource. */
export async function startTraces(protocol: Protocol): Promise<Traces> {
  const { OTLPTraceExporter } = await (protocol === 'http/json'
    ? import('@opentelemetry/exporter-trace-otlp-http')
    : import('@opentelemetry/exporter-trace-otlp-proto'));
  const ours = resourceFromAttributes({ 'service.name': IDENTITY.name, 'service.version': IDENTITY.version });
  const provider = new BasicTracerProvider({
    resource: ours.merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
  });
  // This changes nothing if an SDK was loaded before us, and then the spans go to that one.
  trace.setGlobalTracerProvider(provider);
  return { addCall, close: () => provider.shutdown().catch(() => {}) };
}

/** A span is made from the report alone, which never holds an argument's value. */
function addCall({
  id,
  caller,
  server,
  tool,
  exposedName,
  outcome,
  durationMs,
  flags,
  trace: carrier,
}: CallReport): void {
  const endTime = performance.timeOrigin + performance.now();
  const attributes = {
    'mcp.method.name': 'tools/call',
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': exposedName,
    'error.type': outcome === 'ok' ? undefined : outcome,
    'wary.call.id': id,
    'wary.caller': caller,
    'wary.server': server,
    'wary.outcome': outcome,
    'wary.flags': flags,
  };
  const span = trace
    .getTracer(IDENTITY.name, IDENTITY.version)
    .startSpan(
      tool ? `tools/call ${exposedName}` : 'tools/call',
      { kind: SpanKind.SERVER, startTime: endTime - durationMs, attributes },
      propagator.extract(ROOT_CONTEXT, carrier ?? {}, defaultTextMapGetter),
    );
  if (outcome !== 'ok') span.setStatus({ code: SpanStatusCode.ERROR });
  span.end(endTime);
}
