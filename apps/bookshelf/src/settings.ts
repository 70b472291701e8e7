import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

export function databasePath(): string {
  return resolve(
    process.env.BOOKSHELF_DB_PATH || join(envPaths('wary-bookshelf', { suffix: '' }).data, 'bookshelf.db'),
  );
}
