import {
  backUpDatabase,
  type DatabaseOptions,
  latestBackup,
  openDatabase,
  restoreDatabase,
} from '@wary-mcp/sqlite-store';
import { migrations } from './migrations.js';
import type { Store, Tables } from './tables.js';

const optionsFor = (path: string): DatabaseOptions => ({
  path,
  applicationId: 'BOOK',
  migrations,
  // Long enough to wait out a large import.
  lockTimeoutMs: 120_000,
});

export const openStore = (path: string): Promise<Store> => openDatabase<Tables>(optionsFor(path));

export const backups = {
  take: backUpDatabase,
  latest: latestBackup,
  restore: (path: string, source: string): Promise<string | undefined> => restoreDatabase(optionsFor(path), source),
};
