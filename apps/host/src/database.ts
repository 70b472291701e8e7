import { join } from 'node:path';
import { type Ledger, type LedgerTables, ledgerMigrations } from '@wary-mcp/guard-kit/ledger';
import { openDatabase } from '@wary-mcp/sqlite-store';
import type { Locations } from './config/locations.js';

export const databasePath = ({ dataDir }: Locations): string => join(dataDir, 'wary.db');

/** Runs `work` on the host's database, and closes it afterwards. */
export async function withDatabase<Result>(
  locations: Locations,
  work: (db: Ledger) => Promise<Result>,
): Promise<Result> {
  const db = await openDatabase<LedgerTables>({
    path: databasePath(locations),
    applicationId: 'WARY',
    migrations: ledgerMigrations,
  });
  try {
    return await work(db);
  } finally {
    await db.destroy();
  }
}
