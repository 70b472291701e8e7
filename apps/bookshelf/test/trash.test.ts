import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { json, run, start } from './helpers.js';

const notes = [{ text: 'Open' }, { text: 'Hidden', private: true }];

test('a deleted book comes back whole, and its shelf with it', async () => {
  const { add, call } = await start();
  const { id: shelfId } = await call('create_shelf', { name: 'Loft' });
  const { id } = await add('T', { shelfId, notes, tags: ['a'] });
  const state = () =>
    Promise.all([call('get_book', { id }), call('get_private_note', { bookId: id }), call('list_shelves')]);
  const before = await state();

  await expect(call('delete_shelf', { id: shelfId })).rejects.toThrow('still holds 1 book(s)');
  await call('delete_book', { id });
  await call('delete_book', { id });
  await call('delete_shelf', { id: shelfId });
  await expect(call('get_private_note', { bookId: id })).rejects.toThrow('is in the trash. Call bookshelf_restore');
  expect((await call('list_shelves', { trash: true })).shelves).toMatchObject([{ name: 'Loft' }]);

  await call('restore', { kind: 'book', id });
  expect(await state()).toEqual(before);
});

test('when a new shelf has the old name, the book goes there and the old shelf waits', async () => {
  const { add, call } = await start();
  const { id, shelfId } = await add('T');
  await call('delete_book', { id });
  await call('delete_shelf', { id: shelfId });
  const newer = await add('U');

  await expect(call('restore', { kind: 'shelf', id: shelfId })).rejects.toThrow('already named "Books"');
  await call('restore', { kind: 'book', id });
  expect((await call('list_books', { shelfId: newer.shelfId })).total).toBe(2);
});

test('replaced and cleared text comes back, by the id of the record or of the text, and no version is lost', async () => {
  const { add, call, titles } = await start();
  const { id: bookId } = await add('T', { review: 'Wonderful' });
  const { id } = await call('add_note', { bookId, text: 'One' });
  const { replacedTextId } = await call('update_note', { id, text: 'Two' });
  await call('update_note', { id, text: 'Three' });
  const texts = async (trash) => (await call('get_book', { id: bookId, trash })).notes.map(({ text }) => text).sort();

  await call('restore', { kind: 'note', id });
  expect(await texts(false)).toEqual(['Two']);
  await call('delete_note', { id });
  await call('restore', { kind: 'note', id: replacedTextId });
  expect([await texts(false), await texts(true)]).toEqual([['One'], ['Three', 'Two']]);

  const { replacedReviewId } = await call('update_book', { id: bookId, review: 'Oops' });
  await call('update_book', { id: bookId, review: null });
  await call('restore', { kind: 'book', id: bookId });
  expect((await call('get_book', { id: bookId })).review).toBe('Oops');
  await call('restore', { kind: 'note', id: replacedReviewId });
  expect([await titles('search_books', { query: 'wonderful' }), await texts(true)]).toEqual([
    ['T'],
    ['Oops', 'Three', 'Two'],
  ]);
});

test('the command lists, restores and purges; purged text leaves the file, and ids are not reused', async () => {
  const { add, call, path, close } = await start();
  const [kept, doomed] = [await add('Kept \x1b[2J'), await add('Zanzibar', { notes })];
  for (const { id } of [kept, doomed]) await call('delete_book', { id });
  expect((await run(path, 'trash')).stdout).toMatch(/book +2 .* Zanzibar.*\nbook +1 .* Kept \\u001b/);

  expect((await run(path, 'trash', 'restore', 'book', '1')).code).toBe(0);
  expect(await run(path, 'trash', 'purge')).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect(await json(path, 'trash', 'purge', '--yes', '--older-than', '1')).toEqual({ books: 0, shelves: 0, notes: 0 });
  expect(await json(path, 'trash', 'purge', '--yes')).toEqual({ books: 1, shelves: 0, notes: 0 });

  await expect(call('restore', { kind: 'book', id: doomed.id })).rejects.toThrow('was not found');
  expect([(await add('Next')).id, (await call('list_books')).total]).toEqual([doomed.id + 1, 2]);
  await close();
  expect(readFileSync(path, 'latin1')).not.toMatch(/zanzibar|Hidden/i);
});
