import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, seededShop } from './helpers.js';

/** A shop on loopback. It answers with `statuses` in turn, and then with 204. */
async function receiver(...statuses) {
  const secret = `whsec_${randomBytes(32).toString('base64')}`;
  const received = [];
  const server = createServer(async (request, response) => {
    const event = new Webhook(secret).verify(await text(request), request.headers);
    received.push({ id: request.headers['webhook-id'], path: request.url, ...event });
    response.writeHead(statuses.shift() ?? 204, { location: '/elsewhere' }).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return {
    received,
    env: { ORDERS_WEBHOOK_URL: `http://127.0.0.1:${server.address().port}/hook`, ORDERS_WEBHOOK_SECRET: secret },
  };
}

/** A shop in which ORD-1001 was cancelled while no webhook was set. */
async function cancelledQuietly() {
  const place = await seededShop();
  const server = await place.serve();
  await place.approve();
  await server.cancel();
  return { ...place, server };
}

test('the server sends signed events for a request and a cancellation', async () => {
  const { received, env } = await receiver();
  const { serve, approve, json } = await seededShop();
  const { cancel, get } = await serve(env);
  await cancel();
  await approve();
  await cancel();

  await expect.poll(get).toMatchObject({ shopTold: true });
  expect(received).toMatchObject([
    { type: 'approval.requested', data: { orderId: 'ORD-1001', signaturesNeeded: 1 } },
    {
      type: 'order.cancelled',
      data: { orderId: 'ORD-1001', approvedBy: ['ann'], reasons: ['Asked for'], totalMinor: 8800 },
    },
  ]);
  expect(await json('outbox', '--all')).toEqual([]);
});

test('a failed delivery is said plainly, and retried under the same id', async () => {
  const { received, env } = await receiver(500);
  const { serve, approve } = await seededShop();
  const { cancel, get } = await serve(env);
  await approve();
  expect(await cancel()).toContain('The shop has not been told yet');

  await expect.poll(get).toMatchObject({ shopTold: true });
  expect(received).toEqual([received[0], received[0]]);
});

test('deliver sends what waits, follows no redirect, and exits 1 until it gets through', async () => {
  const { received, env } = await receiver(307);
  const { run, json } = await cancelledQuietly();
  expect((await run(['deliver'])).code).toBe(2);
  expect((await run(['deliver'], { ...env, ORDERS_WEBHOOK_SECRET: 'short' })).code).toBe(2);

  expect(await run(['deliver'], env)).toMatchObject({
    code: 1,
    stdout: 'order.cancelled ORD-1001: failed, HTTP 307\n',
  });
  expect(await json('outbox')).toMatchObject([{ orderId: 'ORD-1001', attempts: 1, lastError: 'HTTP 307' }]);
  expect([(await run(['deliver'], env)).code, (await run(['deliver'], env)).stdout]).toEqual([
    0,
    'Nothing is waiting.\n',
  ]);
  expect(received.map(({ path }) => path)).toEqual(['/hook', '/hook']);
});

test('deliver --watch sends events as they come', async () => {
  const hook = await receiver();
  const { env, serve } = await seededShop();
  const watcher = spawn(process.execPath, [CLI, 'deliver', '--watch'], {
    env: { ...process.env, ...env, ...hook.env },
    stdio: 'ignore',
  });
  const exited = once(watcher, 'exit');
  onTestFinished(() => watcher.kill() && exited);
  await (await serve()).cancel();
  await expect.poll(() => hook.received).toMatchObject([{ type: 'approval.requested' }]);
});

test('staff can enter a cancellation by hand and mark it done', async () => {
  const { run, server, outcomes } = await cancelledQuietly();
  expect((await run(['outbox'])).stdout).toMatch(/ORD-1001 +order\.cancelled/);
  expect([(await run(['outbox', 'done', 'ORD-1001'])).code, (await run(['outbox', 'done', 'ORD-1001'])).code]).toEqual([
    0, 1,
  ]);
  expect([(await server.get()).shopTold, await outcomes('outbox')]).toEqual([true, ['entered_by_hand']]);
});
