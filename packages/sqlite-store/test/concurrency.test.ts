import { expect, test } from 'vitest';
import { counter, newPath, open, rows, startWorker, step } from './helpers.js';

const value = async (db) => (await rows(db, 'select value from counter'))[0].value;
const bump = (db) => rows(db, 'update counter set value = value + 1');

test('sixteen processes start on a new file at once and lose no update', async () => {
  const path = newPath();
  const workers = await Promise.all(Array.from({ length: 16 }, () => startWorker(path, 'increment')));
  for (const { child } of workers) child.send('go');

  expect(await Promise.all(workers.map(({ exitCode }) => exitCode))).toEqual(Array(16).fill(0));
  expect(await value(await open(path, counter))).toBe(16 * 25);
});

test('a kill in mid-migration leaves no lock and no half-made schema', async () => {
  const path = newPath();
  await (await open(path, counter)).destroy();
  const { child, exitCode } = await startWorker(path, 'stallInMigration');
  child.kill('SIGKILL');
  await exitCode;

  const db = await open(path, counter, step('extra', 'create table extra (b)'));
  expect(await rows(db, "select name from pragma_table_info('extra')")).toEqual([{ name: 'b' }]);
});

test('while another process holds the lock, reads are answered and a write waits without blocking', async () => {
  const path = newPath();
  const db = await open(path, counter);
  const { child } = await startWorker(path, 'holdLock');

  const write = bump(db);
  await new Promise(setImmediate);
  expect(await value(db)).toBe(0);
  child.send('release');
  await write;
  expect(await value(db)).toBe(1);
});

test('a lock that is never released gives a clear error, and later writes work', async () => {
  const path = newPath();
  const db = await open(path, counter);
  const { child } = await startWorker(path, 'holdLock');

  await expect(bump(db)).rejects.toMatchObject({ code: 'busy', message: expect.stringContaining('another process') });
  child.send('release');
  await bump(db);
  expect(await value(db)).toBe(1);
});

test('a failed transaction rolls back, and its writes were never visible outside it', async () => {
  const db = await open(newPath(), counter);
  const attempt = db.transaction().execute(async (trx) => {
    await bump(trx);
    expect([await value(trx), await value(db)]).toEqual([1, 0]);
    throw new Error('changed my mind');
  });
  await expect(attempt).rejects.toThrow('changed my mind');
  expect(await value(db)).toBe(0);
});

test('a read-only transaction keeps its snapshot and cannot write', async () => {
  const db = await open(newPath(), counter);
  await db
    .transaction()
    .setAccessMode('read only')
    .execute(async (snapshot) => {
      await value(snapshot);
      await bump(db);
      expect([await value(snapshot), await value(db)]).toEqual([0, 1]);
      await expect(bump(snapshot)).rejects.toThrow(/read-only/);
    });
});

test('a serializable transaction is synced to the disk, and the next is not', async () => {
  const db = await open(newPath(), counter);
  const level = async (trx) => (await rows(trx, 'select * from pragma_synchronous'))[0].synchronous;
  expect([
    await db.transaction().setIsolationLevel('serializable').execute(level),
    await db.transaction().execute(level),
  ]).toEqual([2, 1]);
});
