import type { FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import type { Host } from '../host.js';
import type { Api } from '../http/api.js';
import { callerOf } from '../http/caller.js';
import { openEventStream, toEvent } from '../http/event-stream.js';
import { refuse } from '../http/refuse.js';
import { Conversations } from './conversations.js';
import {
  ChatError,
  conversationSummary,
  type TurnEvent,
  type TurnRequest,
  transcript,
  turnRequest,
  turnResult,
} from './shapes.js';

const STATUSES: Record<ChatError['code'], number> = { unknown_conversation: 404, model_failed: 502 };

export function addChatRoutes(api: Api, host: Host): void {
  const of = ({ principal }: FastifyRequest): Conversations => new Conversations(host.db, principal.name);
  const path = z.object({ id: z.string().max(64) });

  api.route({
    method: 'POST',
    url: '/v1/chat',
    summary:
      'Send a message. With "Accept: text/event-stream", the events are start, text, tool_call, and then done or error.',
    body: turnRequest,
    response: turnResult,
    streams: true,
    handle: ({ body }, request, reply) => explained(reply, chat(host, body, request, reply)),
  });
  api.route({
    method: 'GET',
    url: '/v1/conversations',
    summary: "List this token's conversations, most recently used first.",
    query: z.strictObject({
      limit: z.coerce.number().int().min(1).max(1000).default(50),
      before: z.string().max(64).optional(),
    }),
    response: z.array(conversationSummary),
    handle: ({ query }, request, reply) => explained(reply, of(request).list(query)),
  });
  api.route({
    method: 'GET',
    url: '/v1/conversations/:id',
    summary: 'Read what was said in a conversation.',
    path,
    response: conversationSummary.extend({ transcript }),
    handle: ({ path: { id } }, request, reply) =>
      explained(
        reply,
        of(request)
          .find(id)
          .then(async (summary) => ({ ...summary, transcript: await of(request).transcript(id) })),
      ),
  });
  api.route({
    method: 'DELETE',
    url: '/v1/conversations/:id',
    summary: 'Delete a conversation.',
    path,
    response: z.object({ deleted: z.string() }),
    handle: ({ path: { id } }, request, reply) =>
      explained(
        reply,
        of(request)
          .delete(id)
          .then(() => ({ deleted: id })),
      ),
  });
}

async function chat(
  host: Host,
  body: TurnRequest,
  request: FastifyRequest,
  reply: FastifyReply,
): Promise<z.infer<typeof turnResult> | undefined> {
  const hangUp = new AbortController();
  reply.raw.once('close', () => hangUp.abort());
  const wantsEvents = /^\s*text\/event-stream/i.test(request.headers.accept ?? '');
  const send = ({ type, ...data }: TurnEvent | { type: 'done' | 'error' }): void =>
    void openEventStream(reply.hijack().raw).write(toEvent(data, type));

  // The AI SDK takes longer to load than the rest of the host, and a gateway may never need it.
  const { runTurn } = await import('./turn.js');
  try {
    const result = await runTurn(host, body, {
      ...callerOf(request),
      signal: hangUp.signal,
      onEvent: wantsEvents ? send : undefined,
    });
    if (!wantsEvents) return result;
    send({ type: 'done', ...result });
  } catch (error) {
    if (!hangUp.signal.aborted && !reply.raw.headersSent) throw error;
    const said =
      error instanceof ChatError
        ? { message: error.message, conversationId: error.conversationId }
        : { message: 'The turn failed inside Wary.' };
    send({ type: 'error', ...said });
  }
  reply.raw.end();
  return undefined;
}

async function explained<Result>(reply: FastifyReply, work: Promise<Result>): Promise<Result | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof ChatError)) throw error;
    refuse(reply, STATUSES[error.code], error.message, { conversationId: error.conversationId });
    return undefined;
  }
}
