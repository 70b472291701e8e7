import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { start } from './helpers.js';

/** Follows the cursor to the end, and checks on the way that a default page fits the host's cut. */
async function allPages({ attempt }, tool, args, key) {
  const items = [];
  let cursor = null;
  do {
    const { text, structured } = await attempt(tool, { ...args, cursor });
    if (!args.limit) expect(text.length).toBeLessThanOrEqual(4000);
    items.push(...structured[key]);
    cursor = structured.nextCursor;
    if (cursor) expect(text).toContain(cursor);
  } while (cursor);
  return items;
}

describe('listing', () => {
  async function seeded() {
    const server = await start();
    const shelfId = (await server.call('create_shelf', { name: 'Loft' })).id;
    await server.add('The Zebra', {
      author: 'Émile Zola',
      rating: 5,
      year: 1880,
      finishedOn: '2020-05-05',
      tags: ['French'],
    });
    await server.add('apples', {
      author: 'Al Young',
      otherAuthors: ['Zola, Jo'],
      rating: 2,
      status: 'reading',
      shelfId,
    });
    await server.add('Mangoes', {
      author: 'Zed Adams',
      year: 1990,
      finishedOn: '2021-01-01',
      tags: ['french', 'fruit'],
    });
    await server.call('delete_book', { id: (await server.add('Gone', { tags: ['fruit'], rating: 5 })).id });
    return { ...server, shelfId };
  }

  test('filters, sorts and gives the total', async () => {
    const { call, shelfId } = await seeded();
    for (const [args, expected] of [
      [{}, 'MaT'],
      [{ shelfId }, 'a'],
      [{ status: 'finished' }, 'MT'],
      [{ tag: 'FRENCH', minRating: 1 }, 'T'],
      [{ author: 'zola' }, 'aT'],
      [{ author: '"' }, ''],
      [{ maxRating: 4 }, 'a'],
      [{ yearRead: 2020 }, 'T'],
      [{ trash: true }, 'G'],
      [{ sort: 'title' }, 'aMT'],
      [{ sort: 'author', order: 'desc' }, 'TaM'],
      [{ sort: 'rating' }, 'TaM'],
      [{ sort: 'rating', order: 'asc' }, 'aTM'],
      [{ sort: 'year', order: 'asc' }, 'TMa'],
      [{ sort: 'finished' }, 'MTa'],
    ]) {
      const { books, total } = await call('list_books', args);
      expect([args, books.map(({ title }) => title[0]).join(''), total]).toEqual([args, expected, expected.length]);
    }
    expect(await call('list_shelves')).toMatchObject({
      shelves: [
        { name: 'Books', books: 2 },
        { name: 'Loft', books: 1 },
      ],
      tags: [
        { name: 'French', books: 2 },
        { name: 'fruit', books: 1 },
      ],
    });
  });

  test('every order pages to the same list, and a change in between repeats nothing', async () => {
    const server = await seeded();
    for (let count = 0; count < 4; count++) await server.add('Same', { rating: 2 });
    for (const sort of ['added', 'title', 'author', 'rating', 'year', 'finished']) {
      for (const order of ['asc', 'desc']) {
        expect(await allPages(server, 'list_books', { sort, order, limit: 2 }, 'books')).toEqual(
          (await server.call('list_books', { sort, order })).books,
        );
      }
    }
    const { nextCursor: cursor } = await server.call('list_books', { limit: 5 });
    await server.add('Newest');
    expect(await server.titles('list_books', { cursor })).toEqual(['apples', 'The Zebra']);
    for (const args of [{ cursor, sort: 'title' }, { cursor: 'junk' }])
      await expect(server.call('list_books', args)).rejects.toThrow('cursor does not belong');
  });
});

test('default pages fit 4,000 characters with the longest text allowed, and lose nothing', async () => {
  const server = await start();
  const long = (length, serial = '') => `word ${serial} `.padEnd(length, '語');
  const tagsOf = (serial) => Array.from({ length: 50 }, (_, at) => long(60, `${serial}-${at}`));
  const notes = Array.from({ length: 60 }, (_, at) => ({
    text: long(at % 20 === 0 ? 20_000 : 300, at),
    private: at % 2 === 0,
  }));
  for (let serial = 0; serial < 7; serial++) {
    await server.add(long(500, serial), {
      author: long(200),
      series: long(300),
      review: long(20_000),
      tags: tagsOf(serial),
      notes,
    });
  }

  expect(await allPages(server, 'list_books', { sort: 'title' }, 'books')).toHaveLength(7);
  expect(await allPages(server, 'search_books', { query: 'word' }, 'books')).toHaveLength(7);
  expect(await allPages(server, 'list_shelves', {}, 'tags')).toHaveLength(350);
  const texts = (list) => list.map(({ text }) => text);
  expect(texts(await allPages(server, 'get_book', { id: 1 }, 'notes'))).toEqual(
    texts(notes.filter((note) => !note.private)),
  );
  expect(texts(await allPages(server, 'get_private_note', { bookId: 1 }, 'notes'))).toEqual(
    texts(notes.filter((note) => note.private)),
  );
  expect((await server.attempt('get_book', { id: 1, limit: 1 })).text).toContain(long(20_000));
});

describe('search', () => {
  test('finds words in every public field, whatever their case, accents or script', async () => {
    const { add, titles } = await start();
    await add("L'Étranger", { author: 'Søren Łukasz', series: 'Straße', tags: ['absurd'], isbn: '0060929871' });
    await add('The C++ Language', { review: 'War AND peace, "quoted" NEAR stories' });
    await add('The C Language', { notes: [{ text: 'Dragons', kind: 'highlight' }] });
    await add('ノルウェイの森', { author: '村上春樹', notes: [{ text: '三体问题很难' }] });
    await add("Ender's Game", { notes: [{ text: 'Война и мир, 해리포터와' }] });
    const cases = {
      "L'Étranger": ['etranger', 'soren lukasz', 'STRASSE', 'absurd', '978-0-06-092987-9', 'étran'],
      'The C++ Language': ['C++', 'war AND peace', '"quoted', 'NEAR(story)'],
      'The C Language': ['c', 'dragon language'],
      ノルウェイの森: ['森', 'ノルウェイ', 'ﾉﾙｳｪｲ', '村上', '三体'],
      "Ender's Game": ['enders game', 'ВОЙНА', '해리포터'],
    };
    for (const [title, queries] of Object.entries(cases)) {
      for (const query of queries) expect([query, await titles('search_books', { query })]).toEqual([query, [title]]);
    }
    for (const query of ['体三', 'dragons OR absurd', 'title:language', '*', 'C#'])
      expect([query, await titles('search_books', { query })]).toEqual([query, []]);
  });

  test('ranks titles first, shows where a word was found, and follows edits', async () => {
    const { add, call, titles } = await start();
    await add('Notes', { notes: [{ text: `${'Sand. '.repeat(50)}A Düne at last. ${'Sand. '.repeat(50)}` }] });
    await add('Tagged', { tags: ['dune'] });
    await add('Written', { author: 'Jo Dune' });
    await add('Children of Dune');
    const { id } = await add('Dune');
    const { books } = await call('search_books', { query: 'dune' });
    expect(books.map(({ title }) => title)).toEqual(['Dune', 'Children of Dune', 'Written', 'Tagged', 'Notes']);
    expect(books[4].snippet).toMatch(/^….*A Düne at last.*…$/);

    await call('update_book', { id, title: 'Arrakis' });
    await call('delete_book', { id: 4 });
    expect([
      await titles('search_books', { query: 'dune' }),
      await titles('search_books', { query: 'children' }),
    ]).toEqual([['Written', 'Tagged', 'Notes'], []]);
  });

  test('any text is a valid query, and a title that has a letter finds its book', async () => {
    const { add, call } = await start();
    const text = fc.oneof(
      fc.string({ unit: 'grapheme', maxLength: 12 }),
      fc.string({ unit: 'binary', maxLength: 12 }),
      fc.string({ maxLength: 20 }),
    );
    await fc.assert(
      fc.asyncProperty(text, async (noise) => {
        const title = `${noise} z`.trim();
        const { id } = await add(title);
        expect((await call('search_books', { query: title, limit: 100 })).books.map((book) => book.id)).toContain(id);
        await call('delete_book', { id });
      }),
      { numRuns: 150 },
    );
  });
});
