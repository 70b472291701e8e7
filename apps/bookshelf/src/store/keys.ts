import { wordsOf } from '../model/works.js';

const MAX_KEY_CHARS = 64;

const toKey = (words: string[]): string => words.join(' ').slice(0, MAX_KEY_CHARS).toWellFormed();

/** Sorts and matches titles as a library does, without a leading English article. */
export function titleKey(title: string): string {
  const words = wordsOf(title);
  return toKey(words.length > 1 && /^(the|an?)$/.test(words[0] ?? '') ? words.slice(1) : words);
}

/** Surname first, whether the name is written "Frank Herbert" or "Herbert, Frank". */
export function authorKey(author: string): string {
  const name = author.replace(/,?\s(jr|sr|ii|iii)\.?$/i, '');
  const words = wordsOf(name);
  return toKey(name.includes(',') ? words : [...words.slice(-1), ...words.slice(0, -1)]);
}
