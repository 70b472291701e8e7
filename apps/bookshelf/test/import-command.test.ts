import { existsSync, readFileSync, statSync } from 'node:fs';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { openStore } from '../src/store/database.js';
import { json, run, start } from './helpers.js';
import { goodreads, newLibrary } from './importing.js';

test('a dry run reports what the import then does, and its backup undoes it', async () => {
  const { path, save, books, createBook } = await newLibrary();
  await createBook({ title: 'Before', author: 'Ann' });
  const file = save(goodreads({ 'Private Notes': 'zanzibar' }, { Title: '' }));
  const counts = {
    format: 'goodreads',
    rows: 2,
    added: 1,
    updated: 0,
    unchanged: 0,
    skipped: [{ row: 3, reason: 'it has no title' }],
  };

  expect(await json(path, 'import', file, '--dry-run', '--shelf', 'Loft')).toMatchObject({ ...counts, dryRun: true });
  expect((await books()).length).toBe(1);
  expect(await json(path, 'import', file, '--shelf', 'Loft')).toMatchObject({ ...counts, backup: expect.any(String) });
  expect((await books()).map(({ shelf }) => shelf)).toEqual(['Books', 'Loft']);

  const written = await run(path, 'export', `${file}.md`);
  expect([written.stderr, readFileSync(`${file}.md`, 'utf8')]).toEqual([
    expect.stringContaining('Left out 1 private'),
    expect.stringContaining('## Book 1'),
  ]);
  if (process.platform !== 'win32') expect(statSync(`${file}.md`).mode & 0o777).toBe(0o600);
  expect(await run(path, 'export', `${file}.md`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already exists'),
  });
  expect(await run(path, 'export', '--include-private')).toMatchObject({
    stdout: expect.stringContaining('zanzibar'),
    stderr: '',
  });

  await json(path, 'backup', '--restore');
  expect((await books()).map(({ title }) => title)).toEqual(['Before']);
});

test('a file that cannot be read does not even make a library', async () => {
  const { path, save } = await newLibrary();
  expect(await run(`${path}.new`, 'import', save('a,b\n1,2\n'))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"Title"'),
  });
  expect(existsSync(`${path}.new`)).toBe(false);
});

test('an import that fails part of the way leaves no book, and every index', async () => {
  const { path, load, books } = await newLibrary();
  const db = await openStore(path);
  const schema = async () => (await sql`select sql from sqlite_schema order by name`.execute(db)).rows;
  const many = goodreads(...Array(2500).fill({}));
  await sql`create trigger full before insert on books when new.id = 2400 begin select raise(abort, 'no room'); end`.execute(
    db,
  );
  const before = await schema();

  await expect(load(many)).rejects.toThrow('no room');
  expect([await books(), await schema()]).toEqual([[], before]);
  await sql`drop trigger full`.execute(db);
  expect([(await load(many)).added, (await schema()).length]).toEqual([2500, before.length - 1]);
  await db.destroy();
});

test('while an import holds the lock, a server answers reads and its writes wait', async () => {
  const { path, add, titles } = await start();
  await add('Before');
  const db = await openStore(path);
  const importing = await db.startTransaction().execute();

  let isSaved = false;
  const waiting = add('During').then(() => {
    isSaved = true;
  });
  for (let round = 0; round < 20; round++) expect([await titles('list_books'), isSaved]).toEqual([['Before'], false]);
  await importing.commit().execute();
  await waiting;
  expect(await titles('list_books')).toEqual(['During', 'Before']);
  await db.destroy();
});
