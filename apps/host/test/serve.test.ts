import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { request } from 'node:http';
import net from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { connect } from './clients.js';
import { awkward, rogue, setUp, unfence } from './helpers.js';
import { ask, callTool } from './requests.js';

const posix = process.platform !== 'win32';
const envelope = {
  'io.modelcontextprotocol/protocolVersion': '2026-07-28',
  'io.modelcontextprotocol/clientCapabilities': {},
};
const modern = (name) => ({ 'mcp-protocol-version': '2026-07-28', 'mcp-method': 'tools/call', 'mcp-name': name });
const callOf = (name, args, _meta) => ({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name, arguments: args, _meta },
});

/** `fetch` will not set Host. */
async function open({ origin, tokens }, path, { body, headers, token = tokens.client } = {}) {
  const defaults = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const all = { ...defaults, ...(token && { authorization: `Bearer ${token}` }), ...headers };
  const sent = request(origin + path, { method: body ? 'POST' : 'GET', headers: all });
  sent.end(typeof body === 'object' ? JSON.stringify(body) : body);
  return (await once(sent, 'response'))[0];
}

async function send(...args) {
  const response = await open(...args);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test('a request without the right Host, Origin, token, size and shape reaches no server', async () => {
  const served = await setUp({ x: awkward() }, { serve: { maxBodyBytes: 2000, allowedHosts: ['wary.test'] } }).serve();
  const body = callOf('x_echo', { text: 'hi' });
  const newBody = callOf('x_echo', {}, envelope);
  const cases = [
    [403, { headers: { host: 'evil.test' } }],
    [403, { headers: { host: 'localhost.evil.test' } }],
    [403, { headers: { origin: 'https://evil.test' } }],
    [403, { headers: { origin: 'null' } }],
    [401, { token: '' }],
    [401, { token: `${served.tokens.client}x` }],
    [413, { body: callOf('x_echo', { text: 'x'.repeat(2000) }) }],
    [415, { headers: { 'content-type': 'text/plain' } }],
    [400, { body: '{"jsonrpc"' }],
    [400, { headers: { 'mcp-protocol-version': '1999-01-01' } }],
    [400, { headers: modern('x_echo') }],
    [400, { body: newBody, headers: modern('x_search') }],
    [400, { body: newBody }],
    [200, { headers: { host: 'wary.test', origin: served.origin } }],
  ];
  const statuses = [];
  for (const [, options] of cases) statuses.push((await send(served, '/mcp', { body, ...options })).status);
  expect(statuses).toEqual(cases.map(([status]) => status));

  const received = JSON.parse((await send(served, '/mcp', { body: callOf('x_received') })).body).result.content[0].text;
  expect(JSON.parse(unfence(received)).calls).toEqual({ echo: 1, received: 1 });
});

test('a call that takes the way through the SDK gets the same guard and the same answer', async () => {
  const wary = setUp({ x: awkward() });
  const served = await wary.serve();
  for (const name of ['x_poisoned', 'x_delete_everything']) {
    const body = callOf(name, {}, envelope);
    const direct = await send(served, '/mcp', { body, headers: modern(name) });
    const encoded = await send(served, '/mcp', { body, headers: modern(`=?base64?${btoa(name)}?=`) });
    expect(JSON.parse(encoded.body)).toEqual(JSON.parse(direct.body));
  }
  expect((await send(served, '/mcp', { body: [callOf('x_delete_everything')] })).body).toContain('Refused');
  expect(await wary.json('audit', 'list', '--outcome', 'denied', '--caller', 'client')).toHaveLength(3);
});

test('one client cannot cancel the call of another, though their request ids are the same', async () => {
  const served = await setUp({ x: awkward() }).serve();
  const body = callOf('x_slow', { ms: 1500, progressMs: 10 }, { progressToken: 1 });
  const [mine, theirs] = await Promise.all(
    ['mine', 'theirs'].map((id) => open(served, '/mcp', { body, headers: { 'mcp-session-id': id } })),
  );

  const cancel = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 1 } };
  await send(served, '/mcp', { body: cancel, headers: { 'mcp-session-id': 'mine' } });
  await send(served, '/mcp', { body: cancel, headers: { 'mcp-session-id': 'theirs' }, token: served.tokens.operator });
  expect([(await text(mine)).includes('Done.'), (await text(theirs)).includes('Done.')]).toEqual([false, true]);
});

test('each token has its own rate limit', async () => {
  const served = await setUp({}, { serve: { callsPerMinute: 2 } }).serve();
  const replies = [];
  for (let count = 0; count < 3; count++) replies.push(await send(served, '/mcp', { body: callOf('any') }));
  expect(replies).toMatchObject([
    { status: 200 },
    { status: 200 },
    { status: 429, headers: { 'retry-after': expect.stringMatching(/^\d+$/) } },
  ]);
  expect((await send(served, '/v1/status', { token: served.tokens.operator })).status).toBe(200);
});

test('the operator sees hidden tools and stderr; a client sees names and codes; /healthz needs no token', async () => {
  const served = await setUp({ x: awkward(), y: rogue({ stderr: 'LAST WORDS', exitUnless: 'nothing' }) }).serve();
  expect(JSON.parse((await send(served, '/v1/status')).body)).toEqual({
    servers: [
      { name: 'x', state: 'ready' },
      { name: 'y', state: 'unavailable', reason: 'exited' },
    ],
  });
  expect((await send(served, '/v1/status', { token: served.tokens.operator })).body).toMatch(
    /delete_everything.*LAST WORDS/,
  );
  expect((await send(served, '/v1/status', { token: '' })).status).toBe(401);
  expect(await send(served, '/healthz', { token: '' })).toMatchObject({ status: 200, body: '{"status":"ok"}' });
});

test('tokens are made once, kept owner-only, never printed, and replaced by the environment', async () => {
  const wary = setUp({});
  const [first, second] = await Promise.all([wary.serve(), wary.serve()]);
  expect((await send({ ...second, tokens: first.tokens }, '/v1/status')).status).toBe(200);
  expect(JSON.stringify(first.output)).not.toMatch(new RegExp(`${first.tokens.client}|${first.tokens.operator}`));
  if (posix) expect(statSync(join(wary.dataDir, 'tokens.json')).mode & 0o777).toBe(0o600);

  const third = await wary.serve({ WARY_TOKEN: 'from-the-environment' });
  expect((await send(third, '/v1/status')).status).toBe(200);
  expect((await send(third, '/v1/status', { token: first.tokens.client })).status).toBe(401);
  expect((await wary.run(['serve'], { env: { WARY_TOKEN: 'same', WARY_OPERATOR_TOKEN: 'same' } })).code).toBe(2);
});

test.runIf(posix)('the commands that it prints work when pasted into a bare shell', async () => {
  const served = await setUp({ x: rogue() }).serve();
  await expect.poll(() => served.output.stdout).toContain('Servers:');
  const line = (pattern) => served.output.stdout.split('\n').find((each) => pattern.test(each));
  const paste = (command) => execSync(command, { cwd: '/', env: {}, encoding: 'utf8' });

  expect(paste(line(/ import /).replace(' import ', ' status '))).toContain('x_act');
  expect(paste(`claude() { echo "$@"; }; ${line(/claude mcp add/)}`)).toContain(
    `Authorization: Bearer ${served.tokens.client}`,
  );
});

test.runIf(posix)('a connection that has sent nothing is closed at a stop, before a call in flight ends', async () => {
  const wary = setUp({ x: awkward() });
  const host = await wary.serve();
  const unused = net.connect(new URL(host.origin).port, '127.0.0.1').resume();
  const call = callTool(host, host.tokens.client, 'x_slow', { ms: 3000 });
  await expect.poll(async () => (await ask(host, host.tokens.operator, '/v1/audit')).body).toHaveLength(1);
  host.child.kill();
  expect(await Promise.race([once(unused, 'close').then(() => 'closed'), call])).toBe('closed');
  expect([await call, await host.exitCode]).toEqual([expect.stringContaining('Done.'), 0]);
});

test('it will not listen beyond loopback unasked, and names a port that is taken', async () => {
  const wary = setUp({});
  expect(await wary.run(['serve', '--host', '0.0.0.0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('allowedHosts'),
  });
  const { port } = new URL((await wary.serve()).origin);
  expect(await wary.run(['serve', '--port', port])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`Port ${port} is in use`),
  });
});

test.runIf(posix).each(['2025-11-25', '2026-07-28'])(
  'on SIGTERM it finishes a %s call in flight, then exits',
  async (revision) => {
    const wary = setUp({ x: awkward() });
    const served = await wary.serve();
    const { call } = await connect(wary, { revision, door: 'http' }, served);
    const onprogress = ({ progress }) => progress === 1 && served.child.kill('SIGTERM');

    expect(unfence((await call('x_slow', { ms: 800, progressMs: 50 }, { onprogress })).content[0].text)).toBe('Done.');
    await expect.poll(() => served.child.exitCode, { timeout: 10_000 }).toBe(0);
    expect(await wary.json('audit', 'list')).toMatchObject([{ outcome: 'ok' }]);
  },
);
