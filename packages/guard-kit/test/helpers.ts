import { join } from 'node:path';
import { openDatabase } from '@wary-mcp/sqlite-store';
import { onTestFinished } from 'vitest';
import { unfence } from '../../../tooling/testing/rogue.js';
import { scratchFolder } from '../../../tooling/testing/scratch.js';
import { createGuard } from '../dist/index.js';
import { ledgerMigrations } from '../dist/ledger/index.js';
import { AWKWARD_TOOLS, awkwardInProcess, awkwardOverHttp, awkwardOverStdio } from '../dist/testing/index.js';

export { countLogged, isRunning, rogue, unfence } from '../../../tooling/testing/rogue.js';

export const scratchFile = (name = 'file') => join(scratchFolder(), name);

export async function openLedger(path = scratchFile('ledger.db')) {
  const db = await openDatabase({ path, applicationId: 'TEST', migrations: ledgerMigrations });
  onTestFinished(() => db.destroy());
  return db;
}

/** A busy machine may start a child slowly, so only tests of the wait itself keep the default. */
export async function guardOf(mcpServers, options = {}) {
  const db = options.db ?? (await openLedger());
  const warnings = [];
  const onWarning = (warning) => warnings.push(warning);
  const guard = createGuard({ mcpServers, defaults: { connectTimeoutMs: 30_000 }, onWarning, ...options, db });
  onTestFinished(() => guard.close());
  return { guard, db, warnings };
}

export const tool = (name, rest = {}) => ({ name, inputSchema: { type: 'object' }, ...rest });

export const toolNames = async (guard) => (await guard.listTools()).map(({ name }) => name);

export const callJson = async (guard, name, args) => JSON.parse(unfence((await guard.call(name, args)).text));

export async function httpServer(options) {
  const server = await awkwardOverHttp(options);
  onTestFinished(() => server.close());
  return server;
}

const targets = {
  'in process': awkwardInProcess,
  stdio: awkwardOverStdio,
  http: async (options) => ({ url: (await httpServer(options)).url }),
};

/** An awkward server on every transport, in every era. */
export const EVERY_ROUTE = Object.keys(targets).flatMap((transport) =>
  ['legacy', 'modern'].map((era) => ({
    transport,
    era,
    awkward: async () => ({ ...(await targets[transport]({ era })), allow: AWKWARD_TOOLS }),
  })),
);
