import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { readContract } from '@wary-mcp/contract-kit/testing';
import { expect, test } from 'vitest';
import { json, newPath, run, start } from './helpers.js';

test('if the database cannot open, tools are still listed, calls say why, and it recovers', async () => {
  const path = newPath();
  mkdirSync(dirname(path));
  writeFileSync(path, 'My shopping list.\n'.repeat(50));
  const { add } = await start(path);
  await expect(add('T')).rejects.toThrow(`${path} is not a SQLite database`);
  rmSync(path);
  expect((await add('T')).id).toBe(1);
});

test('several servers start on one new file, and every acknowledged write survives SIGKILL', async () => {
  const path = newPath();
  const servers = await Promise.all([1, 2, 3, 4].map(() => start(path)));
  await Promise.all(
    servers.map(async ({ add, child }) => {
      await Promise.all(Array.from({ length: 25 }, () => add('T')));
      child.kill('SIGKILL');
      await once(child, 'exit');
    }),
  );
  expect((await (await start(path)).call('list_shelves')).shelves).toMatchObject([{ name: 'Books', books: 100 }]);
});

test('a backup restores under a running server, keeps what it replaced, and reuses no id', async () => {
  const { add, titles, path } = await start();
  await add('Before');
  await json(path, 'backup');
  await add('After');

  const { replaced } = await json(path, 'backup', '--restore');
  expect([await titles('list_books'), (await add('Later')).id]).toEqual([['Before'], 3]);
  await json(path, 'backup', '--restore', replaced);
  expect(await titles('search_books', { query: 'after' })).toEqual(['After']);
});

test('a bad backup changes nothing, and a good one replaces a damaged library', async () => {
  const { add, close, path } = await start();
  await add('T');
  await close();
  const { backup } = await json(path, 'backup');
  expect(await run(path, 'backup', backup)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already exists'),
  });

  const bad = `${path}.bad`;
  for (const content of ['', 'Not a database. '.repeat(50), readFileSync(backup).subarray(0, 20_000)]) {
    writeFileSync(bad, content);
    expect(await run(path, 'backup', '--restore', bad)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(bad),
    });
  }
  expect((await json(path, 'stats')).books).toBe(1);

  writeFileSync(path, readFileSync(path).fill(7, 100));
  expect((await run(path, 'stats')).stderr).toContain('is damaged');
  await json(path, 'backup', '--restore');
  expect(await json(path, 'stats')).toMatchObject({
    books: 1,
    byStatus: { not_started: 1 },
    privateNotes: 0,
    highlights: 0,
  });
});

test.each([
  ['claude-desktop', 'mcpServers', 'claude_desktop_config.json'],
  ['claude-code', 'mcpServers', '.claude.json'],
  ['vscode', 'servers', 'mcp.json'],
  ['cursor', 'mcpServers', '.cursor'],
])('setup %s prints an entry that starts the server, and where it goes', async (client, key, file) => {
  const path = newPath();
  const { stdout } = await run(path, 'setup', client);
  const entry = JSON.parse(/^\{.*^\}/ms.exec(stdout)[0])[key].bookshelf;
  expect([stdout.includes(file), [entry.command, ...entry.args].every(isAbsolute), entry.env]).toEqual([
    true,
    true,
    { BOOKSHELF_DB_PATH: path },
  ]);
  expect((await readContract(entry)).server).toBe('bookshelf');
});
