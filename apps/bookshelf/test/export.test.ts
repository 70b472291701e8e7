import fc from 'fast-check';
import { expect, test } from 'vitest';
import { goodreads, newLibrary } from './importing.js';

const maybe = (value) => fc.option(value, { nil: undefined });
const text = fc.oneof(
  fc.string({ unit: 'grapheme', minLength: 1 }).filter((each) => each.trim()),
  fc.constantFrom('Same', '=1+1', 'A (B, #1)', '<b>x</b>', 'two\nlines'),
);
const day = fc
  .date({ min: new Date('1990-01-01'), max: new Date('2020-01-01'), noInvalidDate: true })
  .map((date) => date.toISOString().slice(0, 10));
const note = fc.record({
  text,
  private: fc.boolean(),
  kind: fc.constantFrom('note', 'highlight'),
  location: maybe(text),
});
const book = fc.record({
  title: text,
  author: text,
  otherAuthors: fc.array(text, { maxLength: 2 }),
  status: fc.constantFrom('not_started', 'reading', 'paused', 'finished', 'abandoned'),
  reads: fc.array(fc.record({ finishedOn: maybe(day), outcome: fc.constantFrom('finished', 'abandoned') }), {
    maxLength: 3,
  }),
  year: maybe(fc.integer({ min: -4000, max: 3000 })),
  series: maybe(text),
  seriesNumber: maybe(fc.constantFrom(0, 2.5)),
  isbn: maybe(fc.constantFrom('0306406152', '9780306406157')),
  pages: maybe(fc.integer({ min: 1, max: 900 })),
  progress: maybe(fc.nat(100)),
  rating: maybe(fc.constantFrom(0.25, 3.75, 5)),
  review: maybe(text),
  tags: fc.array(text, { maxLength: 3 }),
  notes: fc.array(note, { maxLength: 3 }),
  shelf: fc.nat(2),
});

test('a JSON export imports to an identical library, and changes neither when it is repeated', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(book, { maxLength: 8 }), async (books) => {
      const [from, to] = [await newLibrary(), await newLibrary()];
      const shelves = [
        await from.createShelf({ name: 'Loft', description: 'Dusty' }),
        await from.createShelf({ name: 'Den' }),
      ];
      for (const { shelf, ...fields } of books) await from.createBook({ ...fields, shelfId: shelves[shelf]?.id });

      const json = await from.exported();
      expect(await to.load(json)).toMatchObject({ added: books.length, warnings: [], skipped: [] });
      const seen = async (library) =>
        (await library.listBooks({ limit: 100 })).items.map(({ shelfId, ...fields }) => fields);
      expect(await seen(to)).toEqual(await seen(from));
      for (const library of [from, to]) {
        expect(await library.load(json)).toMatchObject({ unchanged: books.length });
        expect(await library.exported()).toBe(json);
      }
    }),
    { numRuns: 30 },
  );
});

test('a moved library still knows where its books came from, and what was edited', async () => {
  const [from, to] = [await newLibrary(), await newLibrary()];
  await from.load(goodreads({ 'Private Notes': 'gone' }));
  await from.updateBook(1, { title: 'Renamed' });
  await from.deleteNote((await from.getPrivateNotes(1, { limit: 1 })).items[0].id);
  await to.load(await from.exported());
  await to.load(goodreads({ 'Private Notes': 'gone', 'My Rating': 4 }));
  expect(await to.books()).toMatchObject([{ title: 'Renamed', rating: 4, notes: [] }]);

  await from.updateBook(1, { title: 'Renamed again' });
  await to.load(await from.exported());
  expect((await to.books())[0].title).toBe('Renamed again');
});

test.each(['json', 'csv', 'markdown'])('%s shows no sign of a private note unless asked', async (format) => {
  const library = await newLibrary();
  await library.load(goodreads({}));
  const without = await library.exported(format, false);
  await library.load(goodreads({ 'Private Notes': 'zanzibar' }));
  expect(await library.exported(format, false)).toBe(without);
  expect(await library.exported(format, true)).toContain('zanzibar');
});

test('CSV runs no formula, and reads back', async () => {
  const [from, to] = [await newLibrary(), await newLibrary()];
  const fields = {
    title: '=HYPERLINK("x")',
    author: '@ann',
    series: 'Seas',
    seriesNumber: 2,
    year: -50,
    rating: 3.75,
    review: '-1 <b>star</b>\nreally',
    tags: ['+a'],
  };
  const notes = [{ text: '=secret', private: true, kind: 'note' }];
  await from.createBook({ ...fields, notes, status: 'finished', finishedOn: '2020-02-03' });
  const csv = await from.exported('csv');
  expect(csv).not.toMatch(/(^|,)"?(?:[=+@]|-(?!50,))/m);
  expect((await to.load(csv)).format).toBe('goodreads');
  expect(await to.books()).toMatchObject([{ ...fields, notes, reads: [{ finishedOn: '2020-02-03' }] }]);
  expect(await from.load(csv)).toMatchObject({ unchanged: 1 });
});

test('in Markdown, a book’s text is only text', async () => {
  const library = await newLibrary();
  await library.createBook({ title: 'A\n# B', author: '<img src=x>', review: '![x](https://example.com/x)\n- item' });
  const markdown = await library.exported('markdown');
  for (const part of ['## A \\# B', '\\<img src=x\\>', '> !\\[x\\](https://example.com/x)\n> \\- item'])
    expect(markdown).toContain(part);
});

test('a spoilt field of our export costs that field, and a newer format is refused', async () => {
  const library = await newLibrary();
  const file = (version) =>
    JSON.stringify({
      format: 'wary-bookshelf',
      version,
      shelves: [],
      books: [{ title: 'A', rating: 9, notes: [{ text: 'x' }] }, 7],
    });
  await expect(library.load(file(2))).rejects.toThrow('newer version');
  expect(await library.load(file(1))).toMatchObject({
    rows: 2,
    added: 1,
    skipped: [{ row: 2 }],
    warnings: { length: 2 },
  });
});
