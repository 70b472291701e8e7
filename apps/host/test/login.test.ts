import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from './clients.js';
import { setUp, unfence } from './helpers.js';
import { protectedServer } from './issuer.js';

async function remote(quirks) {
  const { url, state } = await protectedServer(quirks);
  const wary = setUp({ docs: { url, allow: ['whoami', 'write'] } });
  /** Plays the person, whose browser follows the printed address. */
  async function logIn(beforeAnswering) {
    const { output, exitCode, child } = wary.start(['login', 'docs', '--no-browser']);
    await expect.poll(() => output.stderr).toMatch(/Waiting|wary: /);
    const [page] = /(?<= {2})http\S+/.exec(output.stderr) ?? [];
    if (page) await beforeAnswering?.(new URL(page).searchParams, child);
    if (page) await fetch(page);
    return { code: await exitCode, said: output.stdout + output.stderr };
  }
  return { wary, state, logIn };
}

test('a server that needs a login says so, and works in a running gateway as soon as it has one', async () => {
  const { wary, logIn } = await remote();
  expect((await wary.json('status')).servers).toMatchObject([
    { reason: 'login_required', detail: expect.stringContaining('wary login docs') },
  ]);
  const { call, names } = await connect(wary, { revision: '2025-11-25', door: 'stdio' });
  const refusal = (await call('docs_whoami')).content[0].text;
  expect([refusal.includes('log in'), refusal.includes('wary login')]).toEqual([true, false]);

  const forged = async (asked, child) => {
    expect((await fetch(`${asked.get('redirect_uri')}?code=x&state=guess`)).status).toBe(400);
    expect([asked.get('scope'), child.exitCode]).toEqual(['read', null]);
  };
  expect((await logIn(forged)).code).toBe(0);
  await expect.poll(names).toContain('docs_whoami');
  expect(unfence((await call('docs_whoami')).content[0].text)).toBe('You sent Bearer [secret]');

  const folder = join(wary.dataDir, 'logins');
  const modes = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)).mode & 0o777);
  if (process.platform !== 'win32') expect(modes).toEqual([0o700, 0o600]);
  await wary.run(['login', 'docs', '--forget']);
  await expect.poll(async () => (await call('docs_whoami')).isError).toBe(true);
});

test('H7: five processes share one refresh, each call runs once, and nobody is logged out', async () => {
  const { wary, state, logIn } = await remote();
  await logIn();
  const gateways = await Promise.all(
    [1, 2, 3, 4, 5].map(() => connect(wary, { revision: '2025-11-25', door: 'stdio' })),
  );
  await Promise.all(gateways.map(({ names }) => names()));

  for (const round of [1, 2]) {
    state.access.clear();
    const results = await Promise.all(gateways.flatMap(({ call }) => [call('docs_whoami'), call('docs_whoami')]));
    expect(results.filter(({ isError }) => isError)).toEqual([]);
    expect([state.grants.filter((grant) => grant === 'refresh_token').length, state.calls]).toEqual([
      round,
      10 * round,
    ]);
  }
});

test('an issuer that is down logs nobody out, and one that has revoked the grant does', async () => {
  const { wary, state, logIn } = await remote();
  const outcome = async () => (await wary.json('call', 'docs_whoami')).outcome;
  await logIn();
  state.access.clear();
  state.isDown = true;
  expect(await outcome()).toBe('unavailable');
  state.isDown = false;
  expect(await outcome()).toBe('ok');

  state.access.clear();
  state.refresh.clear();
  expect((await wary.json('status')).servers[0].reason).toBe('login_required');
});

test('a scope that a call turned out to need is asked for at the next login', async () => {
  const { wary, state, logIn } = await remote();
  await logIn();
  expect((await wary.json('call', 'docs_write')).text).toContain('log in. Nothing was run');
  await logIn();
  expect([state.scopes, (await wary.json('call', 'docs_write')).outcome]).toEqual([['read', 'read write'], 'ok']);
});

test.each([
  ['does not offer PKCE', { metadata: { code_challenge_methods_supported: undefined } }, /PKCE/],
  ['calls itself another issuer', { metadata: { issuer: 'https://other.invalid' } }, /issuer/i],
  ['has a login page that is not https', { metadata: { authorization_endpoint: 'file:///login' } }, /needs https/],
  ["wants another server's token", { resource: { resource: 'https://other.invalid/mcp' } }, /meant for another/],
  [
    'is answered for by another issuer',
    { answer: { iss: 'https://other.invalid', error: 'LURE' } },
    /did not come from the issuer(?!.*LURE)/,
  ],
])('no code is redeemed at a server that %s', async (_, quirks, message) => {
  const { state, logIn } = await remote(quirks);
  expect([await logIn(), state.grants]).toEqual([{ code: 1, said: expect.stringMatching(message) }, []]);
});
