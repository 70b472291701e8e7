import { execFile } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startServer } from '@wary-mcp/contract-kit/testing';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../../../tooling/testing/scratch.js';
import { publicKeyOf, signFields } from '../src/model/signed.js';
import { readSettings } from '../src/settings.js';
import { approve } from '../src/shop/decisions.js';
import { pendingOrder } from '../src/shop/orders.js';
import { auditEvents } from '../src/shop/records.js';
import { seed } from '../src/shop/seed.js';
import { closeShop, openShop } from '../src/shop/shop.js';
import { writeOperators } from '../src/store/operators-file.js';

export const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

export const newSigner = (name) => ({ name, key: generateKeyPairSync('ed25519').privateKey });
export const [ann, bob] = [newSigner('ann'), newSigner('bob')];

/** Empty folders, and ways to run the built command and server on them. */
export function emptyShop(settings = {}) {
  const folder = scratchFolder();
  const env = {
    ORDERS_DB_PATH: join(folder, 'orders.db'),
    ORDERS_KEY_DIRECTORY: join(folder, 'keys'),
    ORDERS_OPERATOR_PASSPHRASE: 'long enough',
    ...settings,
  };
  const approvals = join(folder, 'approvals');

  const run = (args, extra) =>
    new Promise((resolve) => {
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile(process.execPath, [CLI, ...args], { env: { ...process.env, ...env, ...extra } }, done);
    });

  async function serve(extra = {}, nodeArgs = []) {
    const server = await startServer({
      command: process.execPath,
      args: [...nodeArgs, CLI],
      env: { ...env, ...extra },
    });
    onTestFinished(server.close);
    return {
      ...server,
      cancel: async (orderId = 'ORD-1001') => (await server.attempt('cancel_order', { orderId })).text,
      get: (orderId = 'ORD-1001') => server.call('get_order', { orderId }),
    };
  }

  const json = async (...args) => JSON.parse((await run([...args, '--json'])).stdout);
  const files = () => (existsSync(approvals) ? readdirSync(approvals).map((name) => join(approvals, name)) : []);
  return { folder, env, approvals, files, run, json, serve };
}

/** A seeded shop whose operators are ann and bob. Their keys are held in memory, since unlocking one is slow on purpose. */
export async function seededShop(settings) {
  const place = emptyShop(settings);
  const shop = await openShop(readSettings(place.env));
  onTestFinished(() => closeShop(shop));
  await seed(shop);

  const added = ({ name, key }, after) =>
    signFields('operators', { change: 'add', name, publicKey: publicKeyOf(key), at: '', by: 'ann', after }, ann.key);
  const first = added(ann, '');
  writeOperators(shop.settings.operators, [first, added(bob, first.signature)]);

  return {
    ...place,
    shop,
    approve: async (id = 'ORD-1001', signer = ann, ttlSeconds = 300) =>
      approve(shop, signer, await pendingOrder(shop, id), { reason: 'Asked for', ttlSeconds }),
    outcomes: async (event) =>
      (await auditEvents(shop, { limit: 1000 }))
        .filter((each) => each.event === event)
        .map(({ outcome }) => outcome)
        .reverse(),
  };
}
