import { expect, test } from 'vitest';
import { clipping, goodreads, newLibrary } from './importing.js';

const read = { 'Exclusive Shelf': 'read', 'Date Read': '2021/02/03', 'Read Count': 1 };
const first = goodreads(
  { 'My Rating': 3, Bookshelves: 'sea, old', 'Private Notes': 'one' },
  { ...read, 'My Review': 'Fine.' },
  {},
);
const texts = (book) => book.notes.map(({ text }) => text);

test('F6: the same file again changes nothing, and takes no backup', async () => {
  const { load, exported } = await newLibrary();
  await load(first);
  const before = await exported();
  expect(await load(first)).toMatchObject({ added: 0, updated: 0, unchanged: 3, backup: undefined });
  expect(await exported()).toBe(before);
});

test('F6: no edit, rename or delete is undone, and a newer export updates the rest', async () => {
  const library = await newLibrary();
  await library.load(first);
  await library.updateBook(1, { title: 'Renamed', rating: null, removeTags: ['sea'], addTags: ['mine'] });
  await library.deleteNote((await library.getPrivateNotes(1, { limit: 1 })).items[0].id);
  await library.updateBook(2, { status: 'reading' });
  await library.deleteBook(3);

  const edited = await library.exported();
  expect(await library.load(first)).toMatchObject({
    unchanged: 2,
    skipped: [{ row: 4, reason: expect.stringContaining('trash') }],
  });
  expect(await library.exported()).toBe(edited);

  const report = await library.load(
    goodreads(
      { ...read, 'My Rating': 5, Bookshelves: 'sea, new', 'Private Notes': 'one' },
      { ...read, 'My Review': 'Better.' },
      { ...read },
    ),
  );
  const books = await library.books();
  expect(books).toMatchObject([
    { title: 'Renamed', status: 'finished', tags: ['mine', 'new'], notes: [] },
    { status: 'reading', review: 'Better.' },
  ]);
  expect([books[0].rating, report.updated, report.warnings[0].reason]).toEqual([
    undefined,
    2,
    expect.stringContaining('title, rating'),
  ]);
  expect(await library.listTrash()).toContainEqual(
    expect.objectContaining({ label: expect.stringContaining('Fine.') }),
  );
});

test('F6: an older export takes nothing back', async () => {
  const { load, exported } = await newLibrary();
  await load(goodreads({ ...read, 'My Rating': 5 }, { 'My Rating': 4 }, { 'Exclusive Shelf': 'read' }));
  const newer = await exported();
  expect((await load(goodreads({}, { 'My Rating': 2, 'Private Notes': 'old' }, {}))).notices).toEqual([
    expect.stringContaining('newer export'),
  ]);
  await load(goodreads({ ...read, 'My Rating': 5 }, { 'My Rating': 4 }, {}));
  expect(await exported()).toBe(newer);
});

test('a purged book stays away, unless it is asked for', async () => {
  const library = await newLibrary();
  await library.load(first);
  await library.deleteBook(3);
  await library.purgeTrash('9999');
  expect((await library.load(first)).skipped).toEqual([
    { row: 4, reason: expect.stringContaining('--include-erased') },
  ]);
  expect(await library.load(first, { includeErased: true })).toMatchObject({ added: 1, unchanged: 2 });
  expect(await library.load(first)).toMatchObject({ unchanged: 3, skipped: [] });
});

test('a table with no ids finds a renamed book, and follows its own changes', async () => {
  const library = await newLibrary();
  await library.load('Title,Author,Rating\nLow Tide,Ann Author,3\n');
  await library.updateBook(1, { title: 'Renamed' });
  await library.load('Title,Author,Rating,ISBN\nlow tide,"Author, Ann",4,0306406152\n');
  expect(await library.books()).toMatchObject([{ title: 'Renamed', rating: 4, isbn: '0306406152' }]);
});

test('a re-read keeps the date of the first, and a changed private note replaces the old', async () => {
  const { load, books } = await newLibrary();
  await load(goodreads({ ...read, 'Private Notes': 'one' }));
  await load(goodreads({ ...read, 'Date Read': '2024/04/05', 'Read Count': 2, 'Private Notes': 'one, two' }));
  const [book] = await books();
  expect([book.reads.map(({ finishedOn }) => finishedOn), book.notes]).toMatchObject([
    ['2021-02-03', '2024-04-05'],
    [{ text: 'one, two', private: true }],
  ]);
});

test('another source is matched by ISBN, then by title and author, and only fills in what is missing', async () => {
  const library = await newLibrary();
  await library.createBook({ title: 'By Hand', author: 'A. N. Author', rating: 2, status: 'reading' });
  await library.load(goodreads({ ...read, ISBN: '0306406152', 'My Rating': 4 }));
  const other = (rating) =>
    'Title,Authors,ISBN/UID,Read Status,Dates Read,Star Rating,Review\n' +
    `Another Name,Ann,9780306406157,read,2021/01/01-2021/02/03,3.75,Good\nby hand,A.N. Author,,read,,${rating},\n`;
  expect(await library.load(other(5))).toMatchObject({ added: 0, updated: 1 });
  await library.load(other(4));
  expect(await library.books()).toMatchObject([
    { rating: 2, status: 'reading' },
    { title: 'Book 1', rating: 4, review: 'Good', reads: [{ startedOn: '2021-01-01', finishedOn: '2021-02-03' }] },
  ]);
});

test('highlights join the book on the shelf, whichever came first, but not another of its series', async () => {
  const { load, books, searchBooks } = await newLibrary();
  await load(goodreads({ Title: 'Low Tide: A Novel (Seas, #1)' }, { Title: 'Seas: The North' }));
  await load(
    ['Low Tide (Seas Book 1) (Author, Ann B.)', 'Seas: The South (Author, Ann)', 'High Water (Ann Author)']
      .map((heading) => clipping(heading, 'Highlight on page 1', 'Salt everywhere'))
      .join(''),
  );
  await load(goodreads({ 'Book Id': 9, Title: 'High Water: A Memoir', 'My Rating': 5 }));
  expect((await books()).map((book) => [book.title, book.notes.length, book.rating])).toEqual([
    ['Low Tide: A Novel', 1, undefined],
    ['Seas: The North', 0, undefined],
    ['Seas: The South', 1, undefined],
    ['High Water', 1, 5],
  ]);
  expect((await searchBooks('salt', { limit: 9 })).total).toBe(3);
});

test('a highlight that was resized since the last import is replaced, and an older file does not undo that', async () => {
  const { load, books } = await newLibrary();
  const [short, long] = ['The sea', 'The sea went out'].map((text, at) =>
    clipping('T (A)', 'Highlight on page 3', text, `9:0${at}:00 PM`),
  );
  await load(short);
  expect(await load(short + long)).toMatchObject({ rows: 2, added: 0, updated: 1 });
  expect(await load(short)).toMatchObject({ unchanged: 1 });
  expect(texts((await books())[0])).toEqual(['The sea went out']);
});
