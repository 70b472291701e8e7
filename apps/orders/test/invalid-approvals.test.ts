import { execFileSync } from 'node:child_process';
import { readFileSync, renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { signFields } from '../src/model/signed.js';
import { revoke } from '../src/shop/decisions.js';
import { removeOperator } from '../src/shop/operators.js';
import { ann, bob, newSigner, seededShop } from './helpers.js';

const posix = process.platform !== 'win32';

const rewrite =
  (change) =>
  ({ file, fields, signature }) =>
    writeFileSync(file, JSON.stringify({ ...fields, signature, ...change }));
const resign =
  (change, signer = ann) =>
  ({ file, fields }) =>
    writeFileSync(file, JSON.stringify(signFields('approval', { ...fields, ...change }, signer.key)));

/** Puts the file back after `act`, as someone who kept a copy would. */
const despite = (act) => async (given) => {
  await act(given);
  rewrite({})(given);
};

async function takeFrom(other, orderId, { file }) {
  await other.approve(orderId);
  renameSync(
    other.files().find((name) => basename(name).startsWith(orderId)),
    file,
  );
}

const cases = [
  ['malformed', 'half a file', ({ file }) => writeFileSync(file, readFileSync(file).subarray(0, 100))],
  ['malformed', 'a made-up file', ({ file }) => writeFileSync(file, '{"orderId":"ORD-1001","approved":true}')],
  ['oversized', 'a padded file', ({ file }) => writeFileSync(file, ' '.repeat(10_000), { flag: 'a' })],
  ['unsigned', 'no signature', rewrite({ signature: undefined })],
  ['bad_signature', 'a later expiry', rewrite({ expiresAt: '2999-01-01T00:00:00.000Z' })],
  ['bad_signature', "a stranger's key", resign({}, newSigner('ann'))],
  ['unknown_operator', 'a removed operator', ({ shop }) => removeOperator(shop, 'ann', bob)],
  ['revoked', 'a copy of a revoked one', despite(({ shop }) => revoke(shop, bob, 'ORD-1001'))],
  ['other_action', 'another action', resign({ action: 'refund_order' })],
  ['other_order', "another order's", (given) => takeFrom(given, 'ORD-1003', given)],
  ['other_store', "another store's", async (given) => takeFrom(await seededShop(), 'ORD-1001', given)],
  ['not_granted', 'a nonce that the ledger never saw', resign({ nonce: 'invented' })],
  ['order_changed', 'a changed order', ({ shop }) => shop.db.updateTable('orders').set({ total_minor: 1 }).execute()],
  [
    'expired',
    'one from six minutes ago',
    async ({ file, approve }) => {
      rmSync(file);
      vi.setSystemTime(Date.now() - 360_000);
      await approve().finally(() => vi.useRealTimers());
    },
  ],
  ...(posix
    ? [
        [
          'unreadable',
          'a link',
          ({ file, folder }) => renameSync(file, join(folder, 'real')) ?? symlinkSync(join(folder, 'real'), file),
        ],
        ['unreadable', 'a pipe', ({ file }) => rmSync(file) ?? execFileSync('mkfifo', [file])],
      ]
    : []),
];

async function approved() {
  const place = await seededShop();
  await place.approve();
  const [file] = place.files();
  const { signature, ...fields } = JSON.parse(readFileSync(file, 'utf8'));
  return { ...place, file, fields, signature };
}

test.each(cases)('%s: %s fails closed, is audited and is deleted', async (outcome, _, spoil) => {
  const given = await approved();
  await spoil(given);
  const { cancel, get } = await given.serve();

  expect(await cancel()).toMatch(/^Approval required.*not valid/);
  expect([await get(), await given.outcomes('approval_file'), given.files()]).toMatchObject([
    { status: 'pending', approval: { state: 'requested' } },
    [outcome],
    [],
  ]);
});

test('a missing file fails closed, though the ledger has the grant', async () => {
  const { file, serve, outcomes } = await approved();
  rmSync(file);
  expect([await (await serve()).cancel(), await outcomes('cancel')]).toEqual([
    expect.stringMatching(/^Approval required/),
    ['approval_required'],
  ]);
});

test('a copy of a spent file is worthless after a restart, even if the order is pending again', async () => {
  const given = await approved();
  const first = await given.serve();
  await first.cancel();
  await first.close();
  await given.shop.db.updateTable('orders').set({ status: 'pending', cancelled_at: null }).execute();
  rewrite({})(given);

  expect(await (await given.serve()).cancel()).toMatch(/^Approval required/);
  expect([await given.outcomes('approval_file'), given.files()]).toEqual([['spent'], []]);
});

test('a key slipped into the operators file fails closed, and costs no good approval', async () => {
  const { shop, serve } = await approved();
  const { cancel } = await serve();
  const good = readFileSync(shop.settings.operators, 'utf8');
  const { changes } = JSON.parse(good);
  const mallory = signFields(
    'operators',
    { change: 'add', name: 'mallory', publicKey: 'x', at: '', by: 'mallory', after: changes[1].signature },
    newSigner('mallory').key,
  );

  writeFileSync(shop.settings.operators, JSON.stringify({ changes: [...changes, mallory] }));
  expect(await cancel()).toContain('a change that no operator signed');
  writeFileSync(shop.settings.operators, good);
  expect(await cancel()).toMatch(/: cancelled/);
});

test('a file that nobody came to use is swept away, and a stranger in the folder is left alone', async () => {
  const { file, approvals, files, serve, outcomes } = await approved();
  writeFileSync(join(approvals, 'notes.json'), '');
  for (const name of files()) utimesSync(name, 0, 0);
  await (await serve()).get();
  expect([files().includes(file), files().length, await outcomes('approval_file')]).toEqual([false, 1, ['expired']]);
});
