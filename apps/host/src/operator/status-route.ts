import type { Guard } from '@wary-mcp/guard-kit';
import type { FastifyInstance } from 'fastify';

/** A client token may be in a model's hands, so it learns nothing that a server wrote or that the policy hides. */
export function addStatusRoute(app: FastifyInstance, guard: Guard): void {
  app.get('/v1/status', async ({ principal }) => ({
    servers: principal.role === 'operator' ? await guard.status() : await guard.summary(),
  }));
}
