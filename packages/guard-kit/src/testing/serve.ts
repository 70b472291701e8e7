import type { Transport } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { type AwkwardState, createAwkwardServer } from './awkward-server.js';

/** Which protocol revisions a server speaks: those of 2025, 2026-07-28, or both. */
export type Era = 'legacy' | 'modern' | 'both';

export function serveOver(transport: Transport, era: Era, state: AwkwardState): void {
  if (era === 'legacy') void createAwkwardServer(state).connect(transport);
  else serveStdio(() => createAwkwardServer(state), { transport, legacy: era === 'modern' ? 'reject' : 'serve' });
}
