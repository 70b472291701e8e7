import { canonicalJson } from './canonical.js';
import type { JsonObject } from './json-schema.js';

/** One difference between two versions of a tool. */
export interface Change {
  /** Such as `annotations.readOnlyHint` or `input.notes[].text`. */
  field: string;
  /** Whether a caller written for the old version could stop working, or be misled. */
  breaking: boolean;
  message: string;
}

const SHORT_CHARS = 120;
const CONTEXT_CHARS = 20;

export function changedKeys(before: JsonObject, after: JsonObject): string[] {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].filter((key) => canonicalJson(before[key]) !== canonicalJson(after[key]));
}

/** Long values lose the start and the end that they share, but never anything that differs. */
export function describeChange(before: unknown, after: unknown): string {
  const [from, to] = [canonicalJson(before), canonicalJson(after)];
  if (before === undefined) return `was added (${to})`;
  if (after === undefined) return `was removed (it was ${from})`;

  const shortest = Math.max(from.length, to.length) > SHORT_CHARS ? Math.min(from.length, to.length) : 0;
  let [start, end] = [0, 0];
  while (start < shortest && from[start] === to[start]) start++;
  while (start + end < shortest && from.at(-1 - end) === to.at(-1 - end)) end++;
  [start, end] = [Math.max(0, start - CONTEXT_CHARS), Math.max(0, end - CONTEXT_CHARS)];
  const show = (text: string): string =>
    `${start > 0 ? '...' : ''}${text.slice(start, text.length - end).toWellFormed()}${end > 0 ? '...' : ''}`;
  return `changed from ${show(from)} to ${show(to)}`;
}
