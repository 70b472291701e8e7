import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readClippings } from '../src/library/formats/kindle.js';

const line = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => /\w/.test(text));
const description = fc.oneof(
  line,
  fc
    .tuple(fc.constantFrom('Highlight', 'Note', 'Bookmark'), fc.nat(40), fc.nat(40))
    .map(([kind, from, to]) => `- Your ${kind} on Location ${from}-${to} | Added on Monday, 3 May 2021 10:00:00`),
);

test('every clipping is kept or explained, whatever it holds, and a typed note is always private', () => {
  const entry = fc.tuple(
    fc.oneof(fc.constant('Emma (Austen, Jane)'), line),
    description,
    fc.array(line, { maxLength: 2 }),
  );
  fc.assert(
    fc.property(fc.array(entry), fc.constantFrom('\n', '\r\n'), (entries, lineEnd) => {
      const lines = entries.flatMap(([heading, described, text]) => [heading, described, '', ...text, '==========']);
      const { report, books } = readClippings(lines.join(lineEnd));
      const notes = books.flatMap((book) => book.notes);
      expect([report.rows, notes.length + report.skipped.length]).toEqual([entries.length, entries.length]);
      expect(notes.filter((note) => lines[note.row].startsWith('- Your Note') && !note.private)).toEqual([]);
    }),
  );
});
