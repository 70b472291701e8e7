import { createPrivateKey } from 'node:crypto';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { approve } from '../src/shop/decisions.js';
import { pendingOrder } from '../src/shop/orders.js';
import { ann, emptyShop, seededShop } from './helpers.js';

const refused = (code, words) => ({ code, stderr: expect.stringContaining(words) });

test('seed fills only an empty database', async () => {
  const { run } = emptyShop();
  expect([await run(['seed']), await run(['seed'])]).toMatchObject([
    { code: 0 },
    refused(1, 'only into an empty database'),
  ]);
});

test('after the first operator, adding or removing one takes a signature, and is audited', async () => {
  const { run, json, folder } = emptyShop();
  const { keyFile } = await json('operator', 'add', 'Ann');
  expect(() => createPrivateKey({ key: readFileSync(keyFile), passphrase: '' })).toThrow();
  expect(readFileSync(join(folder, 'operators.json'), 'utf8')).not.toContain('PRIVATE');
  if (process.platform !== 'win32') expect(statSync(keyFile).mode & 0o777).toBe(0o600);

  expect(await run(['operator', 'add', 'bob'])).toMatchObject(refused(1, 'takes the signature'));
  expect(await run(['operator', 'add', 'bob', '--as', 'bob'])).toMatchObject(refused(1, 'not an operator'));
  expect(
    await run(['operator', 'add', 'bob', '--as', 'ann'], { ORDERS_OPERATOR_PASSPHRASE: 'a wrong guess' }),
  ).toMatchObject(refused(1, 'not the passphrase'));
  await run(['operator', 'add', 'bob', '--as', 'ann'], { ORDERS_NEW_OPERATOR_PASSPHRASE: 'bob has his own' });
  await run(['operator', 'remove', 'ann', '--as', 'bob'], { ORDERS_OPERATOR_PASSPHRASE: 'bob has his own' });

  expect(await json('operator', 'list')).toMatchObject([{ name: 'bob', addedBy: 'ann' }]);
  expect(
    await run(['operator', 'remove', 'bob', '--as', 'bob'], { ORDERS_OPERATOR_PASSPHRASE: 'bob has his own' }),
  ).toMatchObject(refused(1, 'only operator'));
  expect((await json('audit', 'list')).map(({ outcome, subject, actor }) => `${actor} ${outcome} ${subject}`)).toEqual([
    'bob removed ann',
    'ann added bob',
    'unknown wrong_passphrase ann',
    'ann added ann',
  ]);
});

test('approve shows the order and needs a yes and the passphrase; revoke and deny take it back', async () => {
  const { run, json, files, serve } = emptyShop();
  await run(['seed']);
  await run(['operator', 'add', 'ann']);
  const approving = ['approve', '#ORD-1001', '--as', 'ann'];

  expect(await run(approving)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/88\.00 EUR.*Stoneware mug.*--yes/s),
  });
  expect(await run([...approving, '--yes'], { ORDERS_OPERATOR_PASSPHRASE: '' })).toMatchObject(
    refused(2, 'no terminal'),
  );
  expect(await run([...approving, '--yes', '--ttl', '3601'])).toMatchObject(refused(2, 'from 1 to 3600'));
  expect(await run(['approve', 'ORD-1002', '--as', 'ann', '--yes'])).toMatchObject(refused(1, 'not pending'));
  expect(await run(['approve', '../outside', '--as', 'ann', '--yes'])).toMatchObject(refused(2, 'An order id is'));
  expect(files()).toEqual([]);

  const earliest = Date.now() + 300_000;
  const until = Date.parse((await json(...approving, '--yes')).until);
  expect([until >= earliest, until <= Date.now() + 300_000, files().length]).toEqual([true, true, 1]);
  expect(await json('revoke', 'ORD-1001', '--as', 'ann')).toMatchObject({ revoked: 1 });
  await run(['deny', 'ORD-1001', '--as', 'ann', '--reason', 'Too late']);
  expect(await (await serve()).cancel()).toContain('Too late');
  expect((await json('audit', 'verify')).ok).toBe(true);
});

test('an order that changes while the operator is deciding is not signed', async () => {
  const { shop, files } = await seededShop();
  const shown = await pendingOrder(shop, 'ORD-1001');
  await shop.db.updateTable('orders').set({ items: '[]' }).execute();
  await expect(approve(shop, ann, shown, { reason: '', ttlSeconds: 300 })).rejects.toThrow(
    'changed while you were deciding',
  );
  expect(files()).toEqual([]);
});

test('restoring a backup revives no approval and reopens no cancelled order', async () => {
  const { approve, files, json, serve, outcomes } = await seededShop();
  const { cancel, get } = await serve();
  await approve('ORD-1001');
  await approve('ORD-1003');
  const copies = files().map((file) => [file, readFileSync(file)]);
  await json('backup');
  await cancel('ORD-1001');

  await json('backup', '--restore');
  for (const [file, bytes] of copies) writeFileSync(file, bytes);
  expect([await cancel('ORD-1001'), await cancel('ORD-1003')]).toEqual([
    expect.stringContaining('already cancelled'),
    expect.stringMatching(/^Approval required/),
  ]);
  expect([(await get()).shopTold, await outcomes('approval_file'), (await json('audit', 'verify')).ok]).toEqual([
    false,
    ['revoked', 'revoked'],
    true,
  ]);
});
