import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Connection } from './connection.js';
import { errorCode, explain } from './errors.js';

/** Copies the last committed state to `target`, which appears whole or not at all. */
export function copyTo(source: Connection, target: string): void {
  const partial = `${target}.partial`;
  try {
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(partial, '', { mode: 0o600 });
  } catch (error) {
    throw explain(error, target);
  }
  try {
    source.prepare('vacuum into ?').run(partial);
    // VACUUM INTO does not sync what it writes.
    writeFileSync(partial, '', { flag: 'a', flush: true });
    renameSync(partial, target);
  } catch (error) {
    rmSync(partial, { force: true });
    throw explain(error, errorCode(error) === 'SQLITE_FULL' ? target : source.path);
  }
}
