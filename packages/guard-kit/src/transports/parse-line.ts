import type { JSONRPCMessage } from '@modelcontextprotocol/client';
import { isObject } from '../json.js';

const MESSAGE_START = /\{\s*"(?:jsonrpc|id|result|error|method)"/g;
/** Each try can cost a pass over the line. */
const MAX_TRIES = 4;

/** Finds the message in a line of a server's stdout. A banner with no newline runs into the message after it. */
export function parseLine(line: string): { message?: JSONRPCMessage; noise?: string } {
  const whole = parseMessage(line);
  if (whole) return { message: whole };

  let tries = 0;
  for (const { index } of line.matchAll(MESSAGE_START)) {
    const message = index > 0 && parseMessage(line.slice(index));
    if (message) return { message, noise: line.slice(0, index) };
    if (++tries === MAX_TRIES) break;
  }
  return /\S/.test(line) ? { noise: line } : {};
}

/** Rebuilds replies, because the SDK drops one with a stray key or a null `_meta`, and its caller would wait out the timeout. */
function parseMessage(json: string): JSONRPCMessage | undefined {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    return undefined;
  }
  if (!isObject(value) || value.jsonrpc !== '2.0') return undefined;
  if (typeof value.method === 'string') return value as JSONRPCMessage;

  const { id, result, error } = value;
  if (typeof id !== 'string' && typeof id !== 'number') return undefined;
  if (isObject(result)) {
    if ('_meta' in result && !isObject(result._meta)) delete result._meta;
    return { jsonrpc: '2.0', id, result };
  }
  const { code, message, data } = isObject(error) ? error : ({} as Record<string, unknown>);
  return {
    jsonrpc: '2.0',
    id,
    error: {
      code: Number.isSafeInteger(code) ? Number(code) : -32603,
      message: typeof message === 'string' ? message : 'The server sent a malformed reply.',
      data,
    },
  };
}
