import {
  backUpDatabase,
  type DatabaseOptions,
  latestBackup,
  openDatabase,
  restoreDatabase,
} from '@wary-mcp/sqlite-store';
import { migrations } from './migrations.js';
import type { Store, Tables } from './tables.js';

const optionsFor = (path: string): DatabaseOptions => ({ path, applicationId: 'BOOK', migrations });

export const openStore = (path: string): Promise<Store> => openDatabase<Tables>(optionsFor(path));

export { backUpDatabase as backUpStore, latestBackup };

/** Returns where the replaced library was kept. */
export function restoreStore(path: string, source: string): Promise<string | undefined> {
  return restoreDatabase<Tables>(optionsFor(path), source);
}
