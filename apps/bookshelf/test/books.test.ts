import { describe, expect, test } from 'vitest';
import { newPath, start } from './helpers.js';

const today = () => new Date().toISOString().slice(0, 10);

test('a first book needs no shelf, and keeps everything it was given', async () => {
  const { call, add } = await start();
  const details = {
    otherAuthors: ['Bo'],
    year: -50,
    series: 'S',
    seriesNumber: 2.5,
    pages: 9,
    rating: 3.75,
    review: 'Good.',
    progress: 40,
  };
  const { id } = await add('T', {
    ...details,
    isbn: '0-06-092987-1',
    tags: ['Été', 'été'],
    notes: [{ text: ' Quote\n', kind: 'highlight', location: 'p. 2' }],
  });

  expect(await call('get_book', { id })).toMatchObject({
    ...details,
    ...{ shelf: 'Books', status: 'reading', isbn: '0060929871', tags: ['Été'], addedAt: expect.stringMatching(/Z$/) },
    notes: [{ text: ' Quote\n', kind: 'highlight', location: 'p. 2' }],
  });
  const updated = await call('update_book', { id, rating: null, title: null, addTags: ['New'], removeTags: ['ÉTÉ'] });
  expect([updated.rating, updated.title, updated.tags, updated.previous]).toEqual([
    undefined,
    'T',
    ['New'],
    { rating: 3.75, tags: ['Été'] },
  ]);
});

test('a book with one fault saves nothing, not even the default shelf', async () => {
  const { add, call } = await start();
  for (const [fault, message] of [
    [{ notes: [{ text: 'Fine' }, { text: ' ' }] }, 'notes[1].text must not be blank'],
    [{ rating: 3.3 }, 'rating must be a multiple of 0.25'],
    [{ isbn: '0060929872' }, 'check digit'],
    [{ finishedOn: '2023-02-30' }, 'must be a real day'],
    [{ finishedOn: '2999-01-01' }, 'in the future'],
    [{ startedOn: '2020-02-02', finishedOn: '2020-01-01' }, 'before it began'],
    [{ status: 'reading', finishedOn: '2020-01-01' }, 'no finishedOn'],
    [{ shelfId: 7 }, 'Shelf 7 was not found. Call bookshelf_list_shelves'],
  ]) {
    await expect(add('T', fault)).rejects.toThrow(message);
  }
  expect([(await call('list_books')).total, (await call('list_shelves')).shelves]).toEqual([0, []]);
});

test('a likely duplicate is pointed out, and still saved', async () => {
  const { add } = await start();
  const { id } = await add('The Hobbit: There and Back Again', { author: 'J.R.R. Tolkien', isbn: '0060929871' });
  await add('Saga: One');
  const twins = async (title, rest) => (await add(title, rest)).possibleDuplicates.map((book) => book.id);

  expect(await twins('hobbit', { author: 'Tolkien, J. R. R.' })).toEqual([id]);
  expect(await twins('Other', { isbn: '978-0-06-092987-9' })).toEqual([id]);
  expect([await twins('The Hobbit'), await twins('Saga: Two'), await twins('Saga Continues')]).toEqual([[], [], []]);
});

test('shelf names are unique whatever their case, and the default stays so when renamed', async () => {
  const { call, add } = await start();
  const { id } = await call('create_shelf', { name: 'Économie Straße' });
  for (const name of ['économie STRASSE', ' E\u0301conomie  straße'])
    await expect(call('create_shelf', { name })).rejects.toThrow(`Shelf ${id} is already named`);
  await call('create_shelf', { name: 'Economie Straße' });
  expect((await call('update_shelf', { id, name: 'ÉCONOMIE STRASSE' })).name).toBe('ÉCONOMIE STRASSE');

  await call('update_shelf', { id: (await add('A')).shelfId, name: 'Mine' });
  expect((await add('B')).shelf).toBe('Mine');
});

describe('reading', () => {
  const finished = (finishedOn, startedOn) => ({ outcome: 'finished', finishedOn, startedOn });
  const old = { status: 'finished', finishedOn: '2020-01-01' };

  test.each([
    ['"I finished it" is one call', {}, [{ status: 'finished' }], () => [finished(today())]],
    ['saying so twice is one read', old, [{ status: 'finished' }, old], () => [finished('2020-01-01')]],
    ['no date is invented for a book being entered', { status: 'finished' }, [], () => [finished()]],
    ['an unknown date can be said', {}, [{ status: 'finished', finishedOn: 'unknown' }], () => [finished()]],
    [
      'a re-read keeps the earlier read',
      old,
      [{ status: 'reading' }, { status: 'paused' }, { status: 'finished' }],
      () => [finished('2020-01-01'), finished(today(), today())],
    ],
    [
      'a re-read can be one call',
      old,
      [{ status: 'finished', finishedOn: '2022-02-02' }],
      () => [finished('2020-01-01'), finished('2022-02-02')],
    ],
    [
      'a date alone corrects',
      old,
      [{ finishedOn: '2020-03-03' }, { startedOn: '2020-02-02' }],
      () => [finished('2020-03-03', '2020-02-02')],
    ],
    [
      'giving up ends the read',
      { startedOn: '2020-01-01' },
      [{ status: 'abandoned' }],
      () => [{ ...finished(today(), '2020-01-01'), outcome: 'abandoned' }],
    ],
    [
      'a mistaken start can be taken back',
      old,
      [{ status: 'reading' }, { status: 'not_started' }],
      () => [finished('2020-01-01')],
    ],
    [
      'the history can be rewritten',
      old,
      [{ reads: [{}, { finishedOn: '2001-01-01' }] }],
      () => [finished(), finished('2001-01-01')],
    ],
  ])('%s', async (_, initial, updates, expected) => {
    const { call, add } = await start();
    const { id } = await add('T', initial);
    for (const update of updates) await call('update_book', { id, ...update });
    expect((await call('get_book', { id })).reads).toEqual(expected());
  });

  test("today is the reader's own day", async () => {
    const days = [];
    for (const TZ of ['Pacific/Kiritimati', 'Pacific/Pago_Pago']) {
      const { call, add } = await start(newPath(), { TZ });
      days.push((await call('update_book', { id: (await add('T')).id, status: 'finished' })).reads[0].finishedOn);
    }
    expect(days[0] > days[1]).toBe(true);
  });
});

test('statistics count finishes, re-reads, pages, ratings and authors, and not the trash', async () => {
  const { call, add } = await start();
  await add('A', { pages: 100, rating: 4, reads: [{ finishedOn: '2020-01-05' }, { finishedOn: '2021-03-05' }] });
  await add('B', {
    author: 'Author, Ann',
    pages: 50,
    rating: 4.5,
    finishedOn: '2021-03-09',
    notes: [{ text: 'Q', kind: 'highlight' }],
  });
  await add('C', { author: 'Bo', status: 'finished' });
  await call('delete_book', {
    id: (await add('D', { rating: 1, finishedOn: '2021-01-01', notes: [{ text: 'Q', kind: 'highlight' }] })).id,
  });

  expect(await call('get_stats')).toEqual({
    ...{ books: 3, highlights: 1, undatedFinishes: 1, averageRating: 4.25 },
    byStatus: { not_started: 0, reading: 0, paused: 0, finished: 3, abandoned: 0 },
    byYear: [
      { year: 2020, books: 1, pages: 100 },
      { year: 2021, books: 2, pages: 150 },
    ],
    byMonth: [
      { month: '2020-01', books: 1, pages: 100 },
      { month: '2021-03', books: 2, pages: 150 },
    ],
    ratings: [
      { rating: 4.5, books: 1 },
      { rating: 4, books: 1 },
    ],
    topAuthors: [
      { author: 'Ann Author', books: 2 },
      { author: 'Bo', books: 1 },
    ],
  });
  expect(await call('get_stats', { year: 2020 })).toMatchObject({
    byYear: [{ year: 2020 }],
    averageRating: 4,
    topAuthors: [{ books: 1 }],
  });
});
