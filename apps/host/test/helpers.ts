import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { AWKWARD_TOOLS, awkwardOverStdio } from '@wary-mcp/guard-kit/testing';
import { expect, onTestFinished } from 'vitest';
import { createDatabase } from '../../../tooling/testing/postgres.js';
import { scratchFolder } from '../../../tooling/testing/scratch.js';
import { withDatabase } from '../src/store/database.js';

export { countLogged, isRunning, rogue, unfence } from '../../../tooling/testing/rogue.js';
export { scratchFolder };

export const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

export const awkward = (options) => ({ ...awkwardOverStdio(options), allow: AWKWARD_TOOLS });

export function referenceServer(name, ...args) {
  const script = fileURLToPath(
    new URL(`../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, import.meta.url),
  );
  return { command: process.execPath, args: [script, ...args] };
}

/** A policy and a data folder, and ways to run the built `wary` on them. */
export function setUp(mcpServers, rest = {}) {
  const folder = scratchFolder();
  const config = join(folder, 'wary.json');
  const dataDir = join(folder, 'data');
  // A busy machine may start a child slowly, so only tests of the wait itself keep the default.
  writeFileSync(config, JSON.stringify({ mcpServers, defaults: { connectTimeoutMs: 30_000 }, ...rest }));
  const inherited = Object.entries(process.env).filter(([name]) => !/^(WARY|BOOKSHELF|ORDERS|OTEL)_/.test(name));
  const env = { ...Object.fromEntries(inherited), WARY_CONFIG: config, WARY_DATA_DIR: dataDir };
  const databaseUrl = process.env.TEST_POSTGRES_URL && createDatabase(process.env.TEST_POSTGRES_URL);
  if (databaseUrl)
    Object.assign(env, {
      WARY_DATABASE_URL: databaseUrl,
      WARY_TOKEN: 'the-client-token',
      WARY_OPERATOR_TOKEN: 'the-operator-token',
    });

  const run = (args, options = {}) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile(process.execPath, [CLI, ...args], { cwd: options.cwd, env: { ...env, ...options.env } }, done).stdin.end(
        options.input,
      );
    });

  function start(args, extraEnv = {}) {
    const child = spawn(process.execPath, [CLI, ...args], { env: { ...env, ...extraEnv } });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].on('data', (chunk) => {
        output[name] += chunk;
      });
    }
    const exitCode = once(child, 'exit').then(([code]) => code);
    onTestFinished(async () => {
      child.kill();
      await exitCode;
    });
    return { child, output, exitCode };
  }

  async function serve(extraEnv, flags = []) {
    const started = start(['serve', '--port', '0', ...flags], extraEnv);
    await expect.poll(() => started.output.stdout + started.output.stderr).toContain('serving MCP');
    const origin = /serving MCP at (http:\/\/[\d.:]+)/.exec(started.output.stdout + started.output.stderr)[1];
    const { WARY_TOKEN: client, WARY_OPERATOR_TOKEN: operator } = { ...env, ...extraEnv };
    const tokens =
      client || databaseUrl ? { client, operator } : JSON.parse(readFileSync(join(dataDir, 'tokens.json'), 'utf8'));
    return { ...started, origin, tokens };
  }

  const json = async (...args) => JSON.parse((await run([...args, '--json'])).stdout);
  return { folder, config, dataDir, databaseUrl, env, run, start, serve, json };
}

/** Every byte of the data folder, or on PostgreSQL every row. */
export async function stored(wary) {
  if (wary.databaseUrl) {
    const rows = (db, tables) => Promise.all(tables.map(({ name }) => db.selectFrom(name).selectAll().execute()));
    return JSON.stringify(await withDatabase(wary, async (db) => rows(db, await db.introspection.getTables())));
  }
  const files = readdirSync(wary.dataDir).filter((file) => !file.endsWith('-shm'));
  return files.map((file) => readFileSync(join(wary.dataDir, file), 'latin1')).join();
}
