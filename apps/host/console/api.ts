import { EventSourceParserStream } from 'eventsource-parser/stream';
import { endSession, sessionToken } from './session.js';

export interface HostFacts {
  /** The name under which the host knows whoever is at the console. */
  caller: string;
  policy: string;
  model?: string;
  commands: Record<'import' | 'review' | 'doctor', string>;
}

interface Asking {
  body?: object;
  signal?: AbortSignal;
}

async function send(path: string, accept: string, { body, signal }: Asking): Promise<Response> {
  const headers = {
    accept,
    authorization: `Bearer ${sessionToken()}`,
    ...(body && { 'content-type': 'application/json' }),
  };
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
    signal,
  }).catch((error) => {
    throw signal?.aborted ? error : new Error('Wary cannot be reached. Is it still running?');
  });
  if (response.ok) return response;
  if (response.status === 401) endSession();
  const refusal = await response.json().catch(() => undefined);
  throw new Error(refusal?.error?.message ?? `Wary answered with HTTP ${response.status}.`);
}

export const ask = async <Answer>(path: string, asking: Asking = {}): Promise<Answer> =>
  (await send(path, 'application/json', asking)).json();

/** The browser's own EventSource cannot send a token. */
export async function* events<Event>(path: string, asking: Asking): AsyncGenerator<Event> {
  const { body } = await send(path, 'text/event-stream', asking);
  const reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await reader?.read(); next?.value; next = await reader?.read())
    yield { type: next.value.event, data: JSON.parse(next.value.data) } as Event;
}

export const withQuery = (path: string, query: Record<string, string | undefined>): string =>
  `${path}?${new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1])))}`;

export const problemOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
