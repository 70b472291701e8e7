import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { type Kysely, sql } from 'kysely';
import { backUpDatabase, stampedName, withConnection } from './backups.js';
import { Connection } from './connection.js';
import { copyTo } from './copy.js';
import { explain, StoreError } from './errors.js';
import { type DatabaseOptions, openDatabase } from './open.js';

export interface RestoreOptions<Tables> extends DatabaseOptions {
  /** Adjusts the backup's data before it goes live. `current` is missing if the database is gone or damaged. */
  carryOver?(restored: Kysely<Tables>, current: Kysely<Tables> | undefined): Promise<void>;
}

/**
 * Replaces a database's contents with a backup's, in one transaction that running processes see. The backup is checked
 * and migrated first, as a copy. Returns where the replaced data was kept, if there was any.
 */
export async function restoreDatabase<Tables>(
  options: RestoreOptions<Tables>,
  source: string,
): Promise<string | undefined> {
  const path = resolve(options.path);
  const staging = mkdtempSync(join(tmpdir(), 'sqlite-restore-'));
  const staged = join(staging, 'staged.db');
  const opened: Kysely<Tables>[] = [];
  try {
    const restored = await stage(source, { ...options, path: staged });
    opened.push(restored);

    const kept = existsSync(path) ? stampedName(path, 'before-restore-') : undefined;
    const current = kept === undefined ? undefined : await keepCurrent(options, kept);
    if (current) {
      opened.push(current);
      await keepIdsUnused(restored, current);
    }
    await options.carryOver?.(restored, current);

    // Opening creates a missing file with the right permissions.
    if (!current) opened.push(await openDatabase(options));
    const reader = new Connection(staged);
    await reader.overwrite(path).finally(() => reader.close());
    return kept;
  } catch (error) {
    throw explain(error, path);
  } finally {
    await Promise.all(opened.map((db) => db.destroy()));
    rmSync(staging, { recursive: true, force: true });
  }
}

async function stage<Tables>(source: string, options: RestoreOptions<Tables>): Promise<Kysely<Tables>> {
  withConnection(source, (backup) => {
    if (!backup.prepare('select 1 from sqlite_schema').get()) throw new StoreError('not_ours', `${source} is empty.`);
    const isWhole = backup.prepare('pragma integrity_check(1)').pluck().get() === 'ok';
    if (!isWhole) throw new StoreError('damaged', `${source} is damaged. Choose another backup.`);
    copyTo(backup, options.path);
  });
  return openDatabase<Tables>(options).catch((error) => {
    throw error instanceof StoreError
      ? new StoreError(
          error.code,
          error.message.replace(options.path, () => source),
        )
      : error;
  });
}

/** Backs the database up. One that is too damaged for that is moved aside instead, since it is why people restore. */
async function keepCurrent<Tables>(
  options: RestoreOptions<Tables>,
  target: string,
): Promise<Kysely<Tables> | undefined> {
  try {
    backUpDatabase(options.path, target);
  } catch (error) {
    if (!(error instanceof StoreError) || !['damaged', 'not_ours'].includes(error.code)) throw error;
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    for (const suffix of ['', '-wal', '-shm'])
      if (existsSync(options.path + suffix)) renameSync(options.path + suffix, target + suffix);
    return undefined;
  }
  return openDatabase(options);
}

/** An id that was given out since the backup must not come to mean something else. */
async function keepIdsUnused<Tables>(restored: Kysely<Tables>, current: Kysely<Tables>): Promise<void> {
  if ((await sql`select 1 from sqlite_schema where name = 'sqlite_sequence'`.execute(current)).rows.length === 0)
    return;
  const { rows } = await sql<{ name: string; seq: number }>`select name, seq from sqlite_sequence`.execute(current);
  for (const { name, seq } of rows) {
    const raise = sql`update sqlite_sequence set seq = max(seq, cast(${seq} as integer)) where name = ${name}`;
    if (!(await raise.execute(restored)).numAffectedRows) {
      await sql`insert into sqlite_sequence values (${name}, cast(${seq} as integer))`.execute(restored);
    }
  }
}
