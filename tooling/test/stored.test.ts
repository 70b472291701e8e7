import { execFile } from 'node:child_process';
import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { rogue } from '../testing/rogue.js';
import { scratchFolder } from '../testing/scratch.js';

// Each folder holds what one format's apps wrote. Never rewrite one: when a format changes, add another.
const STORED = join(import.meta.dirname, 'stored');
const cliOf = (app) => join(import.meta.dirname, `../../apps/${app}/dist/cli.js`);

test.each(readdirSync(STORED))('all that was stored in %s opens whole', async (format) => {
  const folder = scratchFolder();
  cpSync(join(STORED, format), folder, { recursive: true });
  const places = { BOOKSHELF_DB_PATH: join(folder, 'bookshelf.db'), ORDERS_DB_PATH: join(folder, 'orders.db') };
  const orders = {
    command: process.execPath,
    args: [cliOf('orders')],
    env: places,
    allow: ['list_orders', 'get_order'],
    pin: false,
  };
  writeFileSync(
    join(folder, 'wary.json'),
    JSON.stringify({ mcpServers: { x: rogue(), orders }, defaults: { connectTimeoutMs: 30_000 } }),
  );
  const env = {
    PATH: process.env.PATH,
    TZ: 'UTC',
    ...places,
    WARY_CONFIG: join(folder, 'wary.json'),
    WARY_DATA_DIR: folder,
  };
  const run = async (app, ...args) =>
    JSON.parse((await promisify(execFile)(process.execPath, [cliOf(app), ...args], { env })).stdout);

  const found = {
    books: (await run('bookshelf', 'export', '--include-private')).books,
    trash: await run('bookshelf', 'trash', 'list', '--json'),
    operators: await run('orders', 'operator', 'list', '--json'),
    ordersAudit: await run('orders', 'audit', 'verify', '--json'),
    outbox: await run('orders', 'outbox', '--json'),
    calls: await run('host', 'audit', 'list', '--json'),
    hostAudit: await run('host', 'audit', 'verify', '--json'),
    tokens: await run('host', 'tokens', 'list', '--json'),
    conversations: await run('host', 'chat', '--list', '--json'),
    marked: await run('host', 'flow', 'clear', '--json'),
    pinned: (await run('host', 'call', 'x_act', '--frozen', '--json')).outcome,
    orders: (await run('host', 'call', 'orders_list_orders', '--json')).text,
  };
  await expect(`${JSON.stringify(found, null, 2)}\n`).toMatchFileSnapshot(join(STORED, format, 'expected.txt'));
});
