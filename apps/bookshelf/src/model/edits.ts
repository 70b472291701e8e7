import type { BookFields } from './book.js';
import { DETAILS, type Reading } from './incoming.js';
import { nameKey } from './words.js';

/** The name under which a tag's being added or removed is remembered. */
export const tagField = (tag: string): string => `tag ${nameKey(tag)}`;

export const isSame = (one: unknown, other: unknown): boolean =>
  one === other || JSON.stringify(one) === JSON.stringify(other);

export const readingFacts = ({ status, reads, progress }: Reading): unknown[] => [
  status,
  progress,
  reads.map(({ startedOn, finishedOn, outcome }) => [startedOn, finishedOn, outcome]),
];

/** The parts in which two states of a book differ. An import leaves alone every part that was edited here. */
export function changedFields(before: BookFields, after: BookFields): string[] {
  const [had, has] = [new Set(before.tags.map(tagField)), new Set(after.tags.map(tagField))];
  return [
    ...DETAILS.filter((field) => !isSame(before[field], after[field])),
    ...(isSame(readingFacts(before), readingFacts(after)) ? [] : ['reading']),
    ...[...had, ...has].filter((tag) => had.has(tag) !== has.has(tag)),
  ];
}
