import { hash } from 'node:crypto';

/** Providers allow 64 characters, and clients put their own prefix, such as `mcp__wary__`, before ours. */
const MAX_NAME_LENGTH = 53;
const HASH_LENGTH = 8;

export const READ_MORE = 'wary_read_more';

/** Replaces what providers reject. A name outside ASCII would become mere underscores, so it gains a hash. */
export function toNamePart(name: string): string {
  const part = name.replace(/[^\w-]/gu, '_');
  return /^[ -~]*$/.test(name) ? part : `${part}_${digest(name)}`;
}

/** The name that a model sees. It depends on nothing but its arguments, so it is the same after a restart. */
export function exposedName(prefix: string, tool: string): string {
  const part = toNamePart(tool);
  const name = prefix === '' || part.startsWith(`${prefix}_`) ? part : `${prefix}_${part}`;
  if (name.length <= MAX_NAME_LENGTH) return name;
  return `${name.slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}_${digest(`${prefix}\0${tool}`)}`;
}

function digest(text: string): string {
  return hash('sha256', text).slice(0, HASH_LENGTH);
}
