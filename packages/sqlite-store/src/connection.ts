import { setTimeout as sleep } from 'node:timers/promises';
import type Sqlite from 'better-sqlite3';
import type { CompiledQuery, QueryResult } from 'kysely';
import { LRUCache } from 'lru-cache';
import { loadAddon } from './addon.js';
import { errorCode } from './errors.js';

export const BUSY_TIMEOUT_MS = 5000;
const LONGEST_PAUSE_MS = 20;

const PRAGMAS = `
  pragma foreign_keys = on;
  pragma synchronous = normal;
  pragma secure_delete = on;
  -- 4 MB, a quarter of better-sqlite3's: the system caches the file too, once for all processes.
  pragma cache_size = -4000;
  -- Every 32 MB instead of 4: small commits rewrite the same few pages, and each checkpoint waits for the disk twice.
  pragma wal_autocheckpoint = 8000;
`;

/** One SQLite handle with our pragmas and its prepared statements. */
export class Connection {
  readonly path: string;
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new LRUCache<string, Sqlite.Statement>({ max: 256 });

  constructor(path: string) {
    this.path = path;
    const Database = loadAddon();
    this.#sqlite = new Database(path, { timeout: BUSY_TIMEOUT_MS, fileMustExist: true });
    try {
      this.#sqlite.exec(PRAGMAS);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  prepare(sql: string): Sqlite.Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#sqlite.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  execute<Row>({ sql, parameters }: CompiledQuery): QueryResult<Row> {
    const statement = this.prepare(sql);
    if (statement.reader) return { rows: statement.all(parameters) as Row[] };
    const { changes, lastInsertRowid } = statement.run(parameters);
    return { rows: [], numAffectedRows: BigInt(changes), insertId: BigInt(lastInsertRowid) };
  }

  exec(sql: string): void {
    this.#sqlite.exec(sql);
  }

  /** Runs a statement that takes a lock. SQLite's own wait would block the event loop, so this one polls. */
  async execWhenFree(sql: string, deadline: number): Promise<void> {
    for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
      try {
        this.exec(`pragma busy_timeout = 0; ${sql}`);
        return;
      } catch (error) {
        if (!errorCode(error).startsWith('SQLITE_BUSY') || performance.now() >= deadline) throw error;
      } finally {
        this.exec(`pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
      }
      await sleep(1 + Math.random() * pauseMs);
    }
  }

  /** Replaces another database's contents with this one's, under that database's own locks. */
  async overwrite(target: string): Promise<void> {
    const deadline = performance.now() + BUSY_TIMEOUT_MS;
    const allAtOnce = { progress: () => 0x7fffffff };
    // If the target is locked, better-sqlite3 copies nothing and reports success.
    while ((await this.#sqlite.backup(target, allAtOnce)).totalPages === 0) {
      if (performance.now() > deadline) throw Object.assign(new Error('database is locked'), { code: 'SQLITE_BUSY' });
      await sleep(LONGEST_PAUSE_MS);
    }
  }

  /** Syncs commits until the returned function is called. That also empties the log, unless another process is using it. */
  makeDurable(): () => void {
    const before = this.#sqlite.pragma('synchronous', { simple: true });
    this.exec('pragma synchronous = full');
    return () => {
      try {
        this.exec('pragma busy_timeout = 0; pragma wal_checkpoint(truncate)');
      } catch {
        // The commit stands. A later checkpoint empties the log.
      }
      this.exec(`pragma synchronous = ${before}; pragma busy_timeout = ${BUSY_TIMEOUT_MS}`);
    };
  }

  /** SQLite has already rolled back after some errors, such as a full disk. */
  rollBack(): void {
    if (this.#sqlite.inTransaction) this.exec('rollback');
  }

  close(): void {
    this.#sqlite.close();
  }
}
