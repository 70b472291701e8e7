import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkAudit } from '../src/shop/records.js';
import { insertOrders } from '../src/store/orders.js';
import { seededShop } from './helpers.js';

test('sixteen servers race for one approval, again and again, and exactly one cancels', async () => {
  const { serve, approve, files, shop, outcomes } = await seededShop();
  const ids = Array.from({ length: 20 }, (_, round) => `RACE-${round}`);
  await insertOrders(
    shop.db,
    ids.map((id) => ({
      id,
      status: 'pending',
      customer: 'C',
      placedAt: '2020-01-01T00:00:00.000Z',
      currency: 'EUR',
      totalMinor: 1,
      items: [],
    })),
  );
  const servers = await Promise.all(Array.from({ length: 16 }, () => serve()));

  for (const id of ids) {
    await approve(id);
    const answers = await Promise.all(servers.map(({ cancel }) => cancel(id)));
    const count = (words) => answers.filter((text) => text.includes(words)).length;
    expect([count(`${id}: cancelled`), count('already cancelled'), files()]).toEqual([1, 15, []]);
  }
  expect((await outcomes('approval')).filter((outcome) => outcome === 'consumed')).toHaveLength(ids.length);
  expect([(await shop.db.selectFrom('outbox').select('id').execute()).length, (await checkAudit(shop)).ok]).toEqual([
    ids.length,
    true,
  ]);
});

test('after a kill at any step, either all of it happened, or none did and the approval still works', async () => {
  const steps = [];
  for (let killAt = 1; ; killAt++) {
    const { serve, approve, files, shop, outcomes } = await seededShop();
    await approve();
    const [doomed, survivor] = await Promise.all([
      serve({ KILL_AT: String(killAt) }, ['-r', join(import.meta.dirname, 'fixtures/kill-at.cjs')]),
      serve(),
    ]);
    if (await doomed.cancel().catch(() => undefined)) break;

    const effects = async () => [
      (await survivor.get()).status === 'cancelled',
      (await outcomes('approval')).includes('consumed'),
      (await outcomes('cancel')).includes('cancelled'),
      (await shop.db.selectFrom('outbox').select('id').execute()).length === 1,
    ];
    steps.push(/killed (.*)/.exec(doomed.stderr())[1]);
    const isCommitted = steps.includes('after commit');
    expect([steps.at(-1), await effects()]).toEqual([steps.at(-1), Array(4).fill(isCommitted)]);

    expect(await survivor.cancel()).toContain(isCommitted ? 'already cancelled' : 'ORD-1001: cancelled');
    expect([await effects(), files(), (await checkAudit(shop)).ok]).toEqual([Array(4).fill(true), [], true]);
    await survivor.close();
  }
  const wanted = [
    'renameSync',
    'openSync',
    'update "approvals"',
    'update "orders"',
    'insert into "audit"',
    'insert into "outbox"',
    'commit',
    'unlinkSync',
  ];
  expect(new Set(steps)).toEqual(new Set(wanted.flatMap((name) => [`before ${name}`, `after ${name}`])));
}, 120_000);

test('commits are synced to the disk, so that a power cut cannot revive an approval', async () => {
  const { shop } = await seededShop();
  const level = await shop.db
    .transaction()
    .execute((trx) => trx.selectFrom('pragma_synchronous').selectAll().execute());
  expect(level).toEqual([{ synchronous: 2 }]);
});
