import { randomUUID } from 'node:crypto';
import type { RequestListener } from 'node:http';
import { toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { type AwkwardState, createAwkwardServer } from './awkward-server.js';
import type { Era } from './serve.js';

/** Serves 2025 clients with sessions, as most real servers do, and answers 404 for one that `sessions` has lost. */
export function awkwardListener(
  era: Era,
  state: AwkwardState,
  sessions: Map<string, WebStandardStreamableHTTPServerTransport>,
): RequestListener {
  const modern = createMcpHandler(() => createAwkwardServer(state), { legacy: 'reject' });

  async function serveLegacy(request: Request): Promise<Response> {
    const id = request.headers.get('mcp-session-id');
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response('Unknown session', { status: 404 });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (newId) => void sessions.set(newId, transport),
    });
    await createAwkwardServer(state).connect(transport);
    return transport.handleRequest(request);
  }

  const handle = toNodeHandler({
    async fetch(request) {
      const isLegacy = era === 'both' ? await isLegacyRequest(request) : era === 'legacy';
      return isLegacy ? serveLegacy(request) : modern.fetch(request);
    },
  });
  return (request, response) => void handle(request, response);
}
