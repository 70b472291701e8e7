import { type Kysely, type QueryExecutorProvider, sql } from 'kysely';

// SQLite runs one write transaction at a time. PostgreSQL runs many, so there the ledger must ask for its locks.

const PROBE = sql`${0}`;
/** "wary", in ASCII. */
const LOCK_CLASS = 0x77_61_72_79;
const LOCKS = { approvals: 1, pruning: 2 };

/** Told by how it numbers parameters, since `instanceof` fails where a program has two copies of Kysely. */
export const isPostgres = (db: QueryExecutorProvider): boolean => PROBE.compile(db).sql === '$1';

/** Waits until no other transaction does this kind of work. One whose process has frozen is ended by the server. */
export async function takeTurn(trx: QueryExecutorProvider, work: keyof typeof LOCKS): Promise<void> {
  if (!isPostgres(trx)) return;
  await sql`
    select set_config('idle_in_transaction_session_timeout', '10s', true),
      pg_advisory_xact_lock(${sql.lit(LOCK_CLASS)}, ${sql.lit(LOCKS[work])})
  `.execute(trx);
}

/** A transaction that spends an approval or erases arguments. It runs alone, and is on the disk when it returns. */
export function durably<Tables, Result>(
  db: Kysely<Tables>,
  work: (trx: Kysely<Tables>) => Promise<Result>,
): Promise<Result> {
  // To sqlite-store, "serializable" means to sync and to scrub the log. PostgreSQL would abort it for any other call's append.
  const isolation = isPostgres(db) ? 'read committed' : 'serializable';
  return db
    .transaction()
    .setIsolationLevel(isolation)
    .execute(async (trx) => {
      await takeTurn(trx, 'approvals');
      return work(trx);
    });
}
