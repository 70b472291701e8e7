import { fold } from './words.js';

// When two books are the same work. Origins store digests of `workKey`, so a change to it needs a migration.

export const wordsOf = (text: string): string[] =>
  fold(text)
    .replace(/['’]/g, '')
    .match(/[\p{L}\p{N}\p{M}+#]+/gu) ?? [text];

/** The same for "J.K. Rowling" and "Rowling, J. K.". */
export const personKey = (name: string): string => wordsOf(name).sort().join(' ');

export const workKey = (title: string, author: string): string => `${wordsOf(title).join(' ')}/${personKey(author)}`;

/** A title without its subtitle. */
export const mainTitle = (title: string): string => title.split(/:| \(| [-–—] /, 1)[0] || title;
