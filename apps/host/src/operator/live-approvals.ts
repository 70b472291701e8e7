import { setTimeout as sleep } from 'node:timers/promises';
import { attachApprover, type Ledger, pendingCallIds, pendingCalls } from '@wary-mcp/guard-kit/ledger';
import type { FastifyInstance } from 'fastify';
import * as z from 'zod';
import type { Api } from '../http/api.js';
import { openEventStream, toEvent } from '../http/event-stream.js';

const POLL_MS = 200;
/** Proxies close a stream that says nothing. */
const POLLS_BETWEEN_SIGNS_OF_LIFE = 100;

/** Requests may come from any process on this database, so it is the database that is watched. */
export function addLiveApprovals(app: FastifyInstance, api: Api, db: Ledger): void {
  const closing = new AbortController();
  app.addHook('preClose', async () => closing.abort());

  api.route({
    method: 'GET',
    url: '/v1/approvals/live',
    summary:
      'Send an "approvals" event with the waiting calls, now and at each change. While it is open, calls wait for a decision.',
    isOperators: true,
    response: z.never(),
    streams: true,
    async handle(_, __, reply) {
      const detach = await attachApprover(db);
      const stream = openEventStream(reply.hijack().raw);
      try {
        let sent: string | undefined;
        for (let polls = 1; !stream.destroyed && !closing.signal.aborted; polls++, await sleep(POLL_MS)) {
          if (stream.writableNeedDrain) continue;
          const ids = (await pendingCallIds(db)).join();
          if (ids !== sent) stream.write(toEvent(await pendingCalls(db), 'approvals'));
          else if (polls % POLLS_BETWEEN_SIGNS_OF_LIFE === 0) stream.write(':\n\n');
          sent = ids;
        }
      } catch {
        // The console connects again by itself.
      }
      await detach().catch(() => {});
      stream.end();
      return undefined;
    },
  });
}
