import { decideCall, type Ledger, listCalls, pendingCalls } from '@wary-mcp/guard-kit/ledger';
import * as z from 'zod';
import type { Api } from '../http/api.js';
import { refuse } from '../http/refuse.js';

const text = z.string().max(200).optional();

/** The operator's view of the ledger. The client token reaches none of it. */
export function addLedgerRoutes(api: Api, db: Ledger): void {
  api.route({
    method: 'GET',
    url: '/v1/approvals',
    summary: 'List the calls that are waiting for a person, with their full arguments.',
    isOperators: true,
    response: z.array(
      z.looseObject({
        id: z.string(),
        caller: z.string(),
        exposedName: z.string(),
        reason: z.string(),
        arguments: z.unknown(),
      }),
    ),
    handle: async () => (await pendingCalls(db)).map((call) => ({ ...call })),
  });
  for (const verdict of ['approve', 'deny'] as const) {
    api.route({
      method: 'POST',
      url: `/v1/approvals/:id/${verdict}`,
      summary:
        verdict === 'approve' ? 'Allow exactly this call, once.' : 'Refuse this call, and identical ones for a while.',
      isOperators: true,
      path: z.object({ id: z.string().max(64) }),
      response: z.object({ id: z.string(), verdict: z.string() }),
      async handle({ path: { id } }, { principal }, reply) {
        if (await decideCall(db, id, verdict, principal.name)) return { id, verdict };
        refuse(reply, 404, 'No such call is waiting.');
        return undefined;
      },
    });
  }
  api.route({
    method: 'GET',
    url: '/v1/audit',
    summary: 'List calls, newest first.',
    isOperators: true,
    query: z.strictObject({
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: text,
      caller: text,
      server: text,
      tool: text,
      outcome: text,
    }),
    response: z.array(
      z.looseObject({
        id: z.string(),
        at: z.string(),
        caller: z.string(),
        exposedName: z.string(),
        outcome: z.string(),
      }),
    ),
    handle: async ({ query }) =>
      (await listCalls(db, { ...query, exposedName: query.tool, beforeId: query.before })).map((call) => ({ ...call })),
  });
}
