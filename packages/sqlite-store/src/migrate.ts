import { Kysely, sql } from 'kysely';
import { copyTo } from './copy.js';
import { createDialect } from './dialect.js';
import { StoreError } from './errors.js';
import type { Pool } from './pool.js';

/** One forward step of a schema. Its name is stored in the file, so it never changes once released. */
export interface Migration {
  name: string;
  up(db: Kysely<unknown>): Promise<void>;
}

/** A migration that runs SQL statements in order. */
export function sqlMigration(name: string, statements: readonly string[]): Migration {
  return {
    name,
    async up(db) {
      for (const statement of statements) await sql.raw(statement).execute(db);
    },
  };
}

export interface Schema {
  /** Four ASCII characters that mark a file as this application's, stored as SQLite's `application_id`. */
  applicationId: string;
  migrations: readonly Migration[];
}

/** Another process may be backing up and migrating a large file, which takes longer than any ordinary write. */
const MIGRATION_WAIT_MS = 120_000;

/** Brings the file up to date. Nothing is written until it is known to be ours and no newer than this program. */
export async function migrate(pool: Pool, schema: Schema): Promise<void> {
  const db = new Kysely<unknown>({ dialect: createDialect(pool, MIGRATION_WAIT_MS) });
  const snapshot = db.transaction().setAccessMode('read only');
  const { pending } = await snapshot.execute((trx) => inspect(trx, pool.path, schema));
  await pool.writer.execWhenFree('pragma journal_mode = wal', performance.now() + MIGRATION_WAIT_MS);
  if (pending.length === 0) return;

  // With foreign keys on, rebuilding a table would cascade its DROP into the tables that refer to it.
  pool.writer.exec('pragma foreign_keys = off');
  await db.transaction().execute((trx) => applyPending(trx, pool, schema));
  pool.writer.exec('pragma foreign_keys = on');
}

async function applyPending(trx: Kysely<unknown>, pool: Pool, schema: Schema): Promise<void> {
  const { isNew, pending } = await inspect(trx, pool.path, schema);
  if (!pending[0]) return;
  if (isNew) {
    await sql`pragma application_id = ${sql.lit(toInteger(schema.applicationId))}`.execute(trx);
    await sql`create table migrations (name text primary key, applied_at text not null)`.execute(trx);
  } else {
    const backup = `${pool.path}.before-${pending[0].name}.bak`;
    pool.withReader((reader) => copyTo(reader, backup));
  }
  for (const migration of pending) await apply(trx, pool.path, migration);
}

async function apply(trx: Kysely<unknown>, path: string, migration: Migration): Promise<void> {
  try {
    await migration.up(trx);
    const orphans = await sql`select 1 from pragma_foreign_key_check limit 1`.execute(trx);
    if (orphans.rows.length > 0) throw new Error('it left a row whose foreign key points nowhere');
    await sql`insert into migrations values (${migration.name}, ${new Date().toISOString()})`.execute(trx);
  } catch (error) {
    if (error instanceof StoreError) throw error;
    const cause = error instanceof Error ? error.message : String(error);
    const message = `${path} was left as it was, because migration "${migration.name}" failed: ${cause}`;
    throw new StoreError('migration_failed', message, { cause: error });
  }
}

async function inspect(
  db: Kysely<unknown>,
  path: string,
  { applicationId, migrations }: Schema,
): Promise<{ isNew: boolean; pending: readonly Migration[] }> {
  const identity = await sql<{ id: number; objects: number }>`
    select application_id as id, (select count(*) from sqlite_schema) as objects from pragma_application_id
  `.execute(db);
  const [file] = identity.rows;
  if (file?.id === 0 && file.objects === 0) return { isNew: true, pending: migrations };
  if (file?.id !== toInteger(applicationId)) {
    throw new StoreError('not_ours', `${path} is another program's database. Choose another path.`);
  }

  const { rows } = await sql<{ name: string }>`select name from migrations`.execute(db);
  const unknown = rows.find((row) => !migrations.some(({ name }) => name === row.name));
  if (unknown) {
    const message = `${path} was written by a newer version (migration "${unknown.name}"). Upgrade to open it.`;
    throw new StoreError('newer_schema', message);
  }
  return { isNew: false, pending: migrations.filter(({ name }) => !rows.some((row) => row.name === name)) };
}

function toInteger(applicationId: string): number {
  return Buffer.from(applicationId, 'ascii').readInt32BE();
}
