import { join } from 'node:path';
import { openDatabase } from '@wary-mcp/sqlite-store';
import type { Locations } from './config/locations.js';
import { type Database, migrations, type Tables } from './tables.js';

type Place = Pick<Locations, 'dataDir'>;

export const databasePath = ({ dataDir }: Place): string => join(dataDir, 'wary.db');

/** Runs `work` on the host's database, and closes it afterwards. */
export async function withDatabase<Result>(place: Place, work: (db: Database) => Promise<Result>): Promise<Result> {
  const db = await openDatabase<Tables>({ path: databasePath(place), applicationId: 'WARY', migrations });
  try {
    return await work(db);
  } finally {
    await db.destroy();
  }
}
