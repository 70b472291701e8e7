import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { compileRule } from '../src/checks/argument-rules.js';
import { OwnFiles } from '../src/checks/own-files.js';
import { Secrets, secretsOf } from '../src/checks/secrets.js';
import { guardOf, rogue, scratchFile, tool, toolNames, unfence } from './helpers.js';

const KEY = 'sk-live/0123456789+abcdef';

describe('secrets', () => {
  const masks = (target, text = KEY) => new Secrets(secretsOf(target)).mask(text) === '[secret]';
  const command = 'x';

  test.each([
    { command, env: { GITHUB_TOKEN: KEY } },
    { command, env: { DATABASE_URL: `postgres://me:${encodeURIComponent(KEY)}@db.test/x` } },
    { command, env: { DB_PASS: KEY } },
    { command, env: { GITHUB_PAT: KEY } },
    { url: 'https://x.test', headers: { Cookie: KEY } },
    { command, args: ['--api-key', KEY] },
    { command, args: [`--password=${KEY}`] },
    { command, args: ['--header', `Authorization: Bearer ${KEY}`] },
    { url: 'https://x.test', headers: { Authorization: `Bearer ${KEY}` } },
    { url: `https://x.test/?api_key=${encodeURIComponent(KEY)}` },
  ])('one is found in %j', (target) =>
    expect([masks(target), masks(target, encodeURIComponent(KEY))]).toEqual([true, true]),
  );

  test.each([
    ['MAX_TOKENS', '4096'],
    ['KEY_FILE', '/etc/app/service-key.json'],
    ['SSH_KEY', '/home/nobody/.ssh/id_ed25519'],
    ['SECRETS_DIR', './some/long/folder'],
    ['TOKEN_URL', 'https://login.test/oauth/token'],
    ['GOOGLE_APPLICATION_CREDENTIALS', '/etc/app/service-account.json'],
    ['COMPAT', 'a-long-but-harmless-value'],
    ['REGION', 'a-long-but-harmless-value'],
  ])('%s=%s is none', (name, value) => expect(masks({ command, env: { [name]: value } }, value)).toBe(false));

  test.each(['/Kq3vZ8x/Tn5+Lw0aBc9', 'https://hooks.test/services/T0/B0/XyZ'])(
    '%s is one, though it has slashes',
    (value) => {
      expect(masks({ command, env: { HOOK_SECRET: value } }, value)).toBe(true);
    },
  );

  test('one is masked before the cut, in status too, and no call to any server may carry it', async () => {
    const leaky = { ...rogue({ stderr: `Using ${KEY}\n`, banner: `${KEY}\n` }), env: { API_KEY: KEY } };
    const { guard, db } = await guardOf({ leaky, other: { ...rogue(), maxResultChars: 30 } });
    const report = await guard.call('other_act', {
      do: 'raw',
      line: `{"jsonrpc":"2.0","id":ID,"error":{"code":1,"message":"Wrong password: ${KEY.replace('s', '\\u0073')}"}}`,
    });
    expect(unfence(report.text)).toBe('Error 1: Wrong password: [secr ...[truncated: showing 30 of 33 chars]');

    for (const args of [{ deep: [{ text: `a ${KEY} b` }] }, { [KEY]: 1 }])
      expect((await guard.call('other_act', args)).outcome).toBe('denied');
    const shown = [
      await guard.status(),
      (await guard.call(KEY)).text,
      await db.selectFrom('audit').selectAll().execute(),
    ];
    expect(JSON.stringify(shown)).toMatch(/^(?!.*0123456789.abcdef).*Using \[secret\]/s);
  });
});

test("the host's own files are noticed however the path is spelt, and their neighbours are not", () => {
  const policy = scratchFile('wary.json');
  const folder = dirname(policy);
  writeFileSync(policy, '');
  const files = new OwnFiles([policy, join(folder, 'data')]);
  const named = (path) =>
    files.areNamedIn({ nested: [path] }, JSON.stringify({ nested: [path] }), { command: 'x', cwd: folder });

  const ours = [
    policy,
    policy.toUpperCase(),
    `${folder}/a/../wary.json`,
    pathToFileURL(policy).href,
    'wary.json',
    './data/wary.db',
    'cat ./wary.json | less',
  ];
  const others = [
    `${policy}.example`,
    join(folder, 'database'),
    join(folder, 'notes.txt'),
    'the data is in',
    'other/wary.json',
  ];
  expect([ours.filter((path) => !named(path)), others.filter(named)]).toEqual([[], []]);
});

describe('argument rules', () => {
  test('what a rule names is required, of the type it implies, at any depth', () => {
    const { check } = compileRule({
      properties: { repo: { pattern: '^ours/' }, to: { properties: { channel: { enum: ['a'] } } }, force: false },
    });
    const good = { repo: 'ours/x', to: { channel: 'a' } };
    expect(check(good)).toBeUndefined();
    for (const bad of [
      { repo: 'theirs/x' },
      { repo: ['theirs/x'] },
      { repo: undefined },
      { to: {} },
      { to: 'b' },
      { force: true },
    ]) {
      expect(check({ ...good, ...bad })).toBeTypeOf('string');
    }
    expect(check({ ...good, to: { channel: 'b' } })).toBe(
      'to.channel must be equal to one of the allowed values: ["a"]',
    );
  });

  test.each([
    [{ rules: { act: { properties: { a: { enmu: [] } } } } }, /rules\.act: .*enmu/],
    [{ rules: { atc: {} } }, /rules: "atc" is not under/],
    [{ sends: ['atc'] }, /sends: "atc" is not under/],
  ])('the slip in %j is a policy error', (slip, message) =>
    expect(guardOf({ x: { ...rogue(), ...slip } })).rejects.toThrow(message),
  );

  test('H6: a rule for an argument that the tool lacks hides the tool, and says that the policy is wrong', async () => {
    const tools = [tool('act', { inputSchema: { properties: { repo: {} } } })];
    const { guard, warnings } = await guardOf({
      x: { ...rogue({ tools }), rules: { act: { properties: { repository: { const: 'ours' } } } } },
    });
    expect([await toolNames(guard), warnings]).toMatchObject([
      [],
      [{ message: expect.stringContaining('its rule names "repository"') }],
    ]);
    expect((await guard.call('x_act', { repository: 'ours', repo: 'theirs' })).outcome).toBe('denied');
  });
});

test('a server that works inside the data folder can still be sent ordinary text', () => {
  const folder = scratchFile('data');
  const args = { text: 'See the metadata.' };
  expect(new OwnFiles([folder]).areNamedIn(args, JSON.stringify(args), { command: 'x', cwd: folder })).toBe(false);
});
