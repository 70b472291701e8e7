import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { explain } from './errors.js';
import type { Pool } from './pool.js';

/** Copies the last committed state to `target`, which appears whole or not at all. */
export function backUp(pool: Pool, target: string): void {
  const partial = `${target}.partial`;
  try {
    writeFileSync(partial, '', { mode: 0o600 });
    pool.withReader((reader) => reader.prepare('vacuum into ?').run(partial));
    // VACUUM INTO does not sync what it writes.
    writeFileSync(partial, '', { flag: 'a', flush: true });
    renameSync(partial, target);
  } catch (error) {
    rmSync(partial, { force: true });
    throw explain(error, target);
  }
}
