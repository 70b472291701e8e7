import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from './clients.js';
import { setUp, unfence } from './helpers.js';
import { chatClient } from './provider-server.js';

/** The host on the example policy, as `npm start` runs it, but with data of its own. */
async function startExample() {
  const wary = setUp({});
  wary.env.WARY_CONFIG = join(import.meta.dirname, '../../../wary.example.json');
  const { call, names } = await connect(wary, { revision: '2025-11-25', door: 'http' });
  await expect
    .poll(async () =>
      (await wary.json('status')).servers.filter(({ state, missing }) => state !== 'ready' || missing.length > 0),
    )
    .toEqual([]);
  return { ...wary, names, say: async (name, args) => unfence((await call(name, args)).content[0].text) };
}

test('the example policy serves the real bookshelf, and asks before a private note', async () => {
  const { say, names, dataDir } = await startExample();
  const notes = [{ text: 'Slow start.' }, { text: 'CANARY', private: true }];
  expect(await say('bookshelf_create_book', { title: 'Dune', author: 'Frank Herbert', notes })).toContain(
    'Saved [id 1] Dune',
  );

  expect(await say('bookshelf_get_book', { id: 1 })).toMatch(/1 of 1 public note.*Slow start\.$/s);
  expect(await say('bookshelf_get_private_note', { bookId: 1 })).toMatch(/^Approval required/);
  expect((await names()).filter((name) => name.startsWith('bookshelf_'))).toHaveLength(16);
  expect(existsSync(join(dataDir, 'bookshelf.db'))).toBe(true);
});

test('through the host, a real order goes refused, approved, cancelled, refused', async () => {
  const { say, dataDir, env } = await startExample();
  const operator = {
    ...env,
    ORDERS_DB_PATH: join(dataDir, 'orders.db'),
    ORDERS_KEY_DIRECTORY: dataDir,
    ORDERS_OPERATOR_PASSPHRASE: 'long enough',
  };
  const orders = (...args) =>
    execFileSync(process.execPath, [join(import.meta.dirname, '../../orders/dist/cli.js'), ...args], {
      env: operator,
      stdio: 'pipe',
    });
  const cancel = () => say('orders_cancel_order', { orderId: 'ORD-1001' });
  orders('seed');
  orders('operator', 'add', 'ann');

  expect(await cancel()).toMatch(/^Approval required/);
  orders('approve', 'ORD-1001', '--as', 'ann', '--yes');
  expect(await cancel()).toMatch(/^ORD-1001: cancelled/);
  expect(await cancel()).toMatch(/not pending: it was already cancelled at 2/);
});

test('chat reaches both real servers, by command and over HTTP, with no key', async () => {
  const wary = setUp({});
  wary.env.WARY_CONFIG = join(import.meta.dirname, '../../../wary.example.json');
  const { say } = chatClient(await wary.serve());
  await expect
    .poll(async () => (await say('/call orders_list_orders')).body.reply)
    .toContain('Showing 0 of 0 order(s)');

  const saved = await wary.json('chat', '/call bookshelf_create_book {"title": "Emma", "author": "Jane Austen"}');
  expect(saved).toMatchObject({ toolCalls: [{ name: 'bookshelf_create_book', outcome: 'ok' }], pendingApprovals: [] });
  expect((await say('/call bookshelf_search_books {"query": "austen"}')).body.reply).toContain('[id 1] Emma');
});
