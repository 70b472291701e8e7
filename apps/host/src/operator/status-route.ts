import type { Guard } from '@wary-mcp/guard-kit';
import * as z from 'zod';
import type { Api } from '../http/api.js';

export function addStatusRoutes(api: Api, guard: Guard): void {
  api.route({
    method: 'GET',
    url: '/v1/status',
    summary: "Each server's state. The operator token also gets its tools, hidden tools and last words.",
    response: z.object({
      servers: z.array(z.looseObject({ name: z.string(), state: z.string(), reason: z.string().optional() })),
    }),
    async handle(_, { principal }) {
      // A client token may be in a model's hands, so it learns nothing that a server wrote or that the policy hides.
      const servers = principal.role === 'operator' ? await guard.status() : await guard.summary();
      return { servers: servers.map((server) => ({ ...server })) };
    },
  });
  api.route({
    method: 'GET',
    url: '/healthz',
    summary: 'Whether the host is up.',
    isPublic: true,
    response: z.object({ status: z.literal('ok') }),
    handle: async () => ({ status: 'ok' as const }),
  });
}
