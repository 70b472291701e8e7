import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { createInterface } from 'node:readline';
import { HttpConnection, type HttpResponse } from './http-connection.js';

export interface Message {
  id?: number;
  method?: string;
  params?: { name?: string; _meta?: object; [key: string]: unknown };
  result?: Record<string, unknown>;
  error?: { code: number; message: string };
}

export interface Transport {
  /** Resolves to the reply, or to nothing for a notification. */
  send(message: Message): Promise<Message | undefined>;
  /** Drops idle connections, which a gateway would otherwise time out between rounds. */
  rest(): void;
}

export const LEGACY = '2025-11-25';
export const MODERN = '2026-07-28';

const encode = (message: Message): string => JSON.stringify({ jsonrpc: '2.0', ...message });

export function stdioTransport(child: ChildProcess): Transport {
  const { stdin, stdout } = child;
  if (!stdin || !stdout) throw new Error('The child needs pipes.');
  const waiting = new Map<number | undefined, (reply: Message) => void>();
  createInterface({ input: stdout })
    .on('line', (line) => {
      const reply: Message = JSON.parse(line);
      if (reply.method) return;
      waiting.get(reply.id)?.(reply);
      waiting.delete(reply.id);
    })
    .on('close', () => {
      for (const resolve of waiting.values()) resolve({ error: { code: 0, message: 'The process exited.' } });
    });
  return {
    async send(message) {
      stdin.write(`${encode(message)}\n`);
      return message.id === undefined ? undefined : new Promise((resolve) => waiting.set(message.id, resolve));
    },
    rest() {},
  };
}

/** Streamable HTTP, to 127.0.0.1 only. */
export function httpTransport(port: number, token: string): Transport {
  const { post, rest } = poster(port, '/mcp', token);
  let sessionHeaders = '';

  return {
    async send(message) {
      const { method, params } = message;
      const headers = params?._meta
        ? `mcp-protocol-version: ${MODERN}\r\nmcp-method: ${method}\r\n${params.name ? `mcp-name: ${params.name}\r\n` : ''}`
        : sessionHeaders;
      const { head, body } = await post(message, headers);
      if (method === 'initialize') {
        const session = /^mcp-session-id: *\S+/im.exec(head)?.[0];
        sessionHeaders = `mcp-protocol-version: ${LEGACY}\r\n${session ? `${session}\r\n` : ''}`;
      }
      return message.id === undefined ? undefined : findReply(body, message.id);
    },
    rest,
  };
}

/** The transport of 2024: requests are posted, and every reply comes on one stream. */
export async function sseTransport(port: number): Promise<Transport> {
  const [stream] = await once(get(`http://127.0.0.1:${port}/sse`), 'response');
  const waiting = new Map<number | undefined, (reply: Message) => void>();
  const path = await new Promise<string>((found) => {
    createInterface({ input: stream })
      .on('error', () => {})
      .on('line', (line) => {
        if (line.startsWith('data: /')) found(line.slice(6));
        const reply: Message | undefined = line.startsWith('data: {') ? JSON.parse(line.slice(6)) : undefined;
        if (reply) waiting.get(reply.id)?.(reply);
        waiting.delete(reply?.id);
      });
  });
  const { post, rest } = poster(port, path, '');
  return {
    async send(message) {
      const reply =
        message.id === undefined ? undefined : new Promise<Message>((resolve) => waiting.set(message.id, resolve));
      await post(message, '');
      return reply;
    },
    rest,
  };
}

function poster(
  port: number,
  path: string,
  token: string,
): { post(message: Message, headers: string): Promise<HttpResponse>; rest(): void } {
  const idle: HttpConnection[] = [];
  const preamble =
    `POST ${path} HTTP/1.1\r\nhost: 127.0.0.1:${port}\r\nauthorization: Bearer ${token}\r\n` +
    'content-type: application/json\r\naccept: application/json, text/event-stream\r\n';
  return {
    async post(message, headers) {
      const json = encode(message);
      let connection = idle.pop();
      while (connection && !connection.socket.writable) connection = idle.pop();
      connection ??= new HttpConnection(port);
      const response = await connection.request(
        `${preamble}${headers}content-length: ${Buffer.byteLength(json)}\r\n\r\n${json}`,
      );
      idle.push(connection);
      if (response.status >= 300) throw new Error(`HTTP ${response.status}: ${response.body.slice(0, 200)}`);
      return response;
    },
    rest() {
      for (const { socket } of idle.splice(0)) socket.destroy();
    },
  };
}

function findReply(body: string, id: number): Message {
  if (body.startsWith('{')) return JSON.parse(body);
  for (const line of body.split('\n')) {
    const event: Message | undefined = line.startsWith('data: {') ? JSON.parse(line.slice(6)) : undefined;
    if (event?.id === id && !event.method) return event;
  }
  throw new Error('The stream ended without a reply.');
}
