import type { ServerResponse } from 'node:http';
import type { CallOptions, TraceContext } from '@wary-mcp/guard-kit';
import type { Principal } from '../store/tokens.js';

/** Who a door is calling the guard for. */
export type Caller = Pick<CallOptions, 'scope' | 'trace'> & { caller: string };

export function callerOf({ principal, headers }: { principal: Principal; headers: Record<string, unknown> }): Caller {
  return { caller: principal.name, scope: principal.scope, trace: traceIn(headers) };
}

/** HTTP's headers and MCP's `_meta` use the same two names. */
export function traceIn({ traceparent, tracestate }: Record<string, unknown> = {}): TraceContext | undefined {
  if (typeof traceparent !== 'string') return undefined;
  return { traceparent, tracestate: typeof tracestate === 'string' ? tracestate : undefined };
}

/** Aborts when the caller hangs up, which cancels its call or its turn. */
export function hangUpOf(response: ServerResponse): AbortSignal {
  const hangUp = new AbortController();
  response.once('close', () => hangUp.abort());
  return hangUp.signal;
}
