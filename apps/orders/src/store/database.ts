import {
  backUpDatabase,
  type DatabaseOptions,
  latestBackup,
  openDatabase,
  type RestoreOptions,
  restoreDatabase,
} from '@wary-mcp/sqlite-store';
import { migrations } from './migrations.js';
import type { Store, Tables } from './tables.js';

/** Under the default, a power cut could undo the last commits, and so revive a spent approval. */
const optionsFor = (path: string): DatabaseOptions => ({
  path,
  applicationId: 'ORDR',
  migrations,
  synchronous: 'full',
  // Long enough to wait out a large import.
  lockTimeoutMs: 120_000,
});

export const openStore = (path: string): Promise<Store> => openDatabase<Tables>(optionsFor(path));

export { backUpDatabase, latestBackup };

export function restoreStore(
  path: string,
  source: string,
  carryOver: RestoreOptions<Tables>['carryOver'],
): Promise<string | undefined> {
  return restoreDatabase<Tables>({ ...optionsFor(path), carryOver }, source);
}

export async function storeId(db: Store): Promise<string> {
  return (await db.selectFrom('identity').select('id').executeTakeFirstOrThrow()).id;
}
