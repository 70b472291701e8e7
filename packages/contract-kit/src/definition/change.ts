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

const MAX_SHOWN_CHARS = 120;

export function changedKeys(before: JsonObject, after: JsonObject): string[] {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].filter((key) => canonicalJson(before[key]) !== canonicalJson(after[key]));
}

export function describeChange(before: unknown, after: unknown): string {
  if (before === undefined) return `was added (${show(after)})`;
  if (after === undefined) return `was removed (it was ${show(before)})`;
  const [from, to] = [canonicalJson(before), canonicalJson(after)];
  // Two long texts are shown from just before where they part.
  let start = 0;
  while (from[start] === to[start] && start < from.length) start++;
  start = Math.max(from.length, to.length) > MAX_SHOWN_CHARS ? Math.max(0, start - 20) : 0;
  return `changed from ${show(before, start)} to ${show(after, start)}`;
}

function show(value: unknown, start = 0): string {
  const text = canonicalJson(value);
  const end = start + MAX_SHOWN_CHARS;
  return `${start > 0 ? '...' : ''}${text.slice(start, end).toWellFormed()}${text.length > end ? '...' : ''}`;
}
