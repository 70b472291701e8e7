import type { FastifyReply } from 'fastify';

/** Every route refuses in JSON-RPC's shape, which MCP clients show and any other client can read. */
export function refuse(reply: FastifyReply, status: number, message: string, code = -32000): void {
  void reply.code(status).send({ jsonrpc: '2.0', id: null, error: { code, message } });
}
