import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { sql } from 'kysely';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../../../tooling/testing/scratch.js';
import { openDatabase, sqlMigration } from '../src/index.js';

export const step = (name, ...statements) => sqlMigration(name, statements);

export const counter = step('counter', 'create table counter as select 0 as value');

export const newPath = () => join(scratchFolder(), 'data', 'test.db');

export const rows = async (db, statement) => (await sql.raw(statement).execute(db)).rows;

export async function open(path, ...migrations) {
  const db = await openDatabase({ path, applicationId: 'TEST', migrations });
  onTestFinished(() => db.destroy());
  return db;
}

/** Resolves when the worker first reports. */
export async function startWorker(path, job) {
  const child = fork(new URL('fixtures/worker.mjs', import.meta.url), [path, job], { execArgv: [] });
  const exitCode = once(child, 'exit').then(([code]) => code);
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exitCode;
  });
  const [report] = await once(child, 'message');
  return { child, report, exitCode };
}
