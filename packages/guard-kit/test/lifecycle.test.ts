import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { awkwardInProcess } from '../dist/testing/index.js';
import {
  callJson,
  countLogged,
  guardOf,
  isRunning,
  openLedger,
  rogue,
  scratchFile,
  toolNames,
  unfence,
} from './helpers.js';

const healthy = () => ({ ...awkwardInProcess(), allow: ['echo'] });

describe('a server that cannot start costs only its own tools', () => {
  test.each([
    [
      'a missing command',
      () => ({ command: 'wary-no-such-command' }),
      'cannot_launch',
      /"wary-no-such-command" was not found/,
    ],
    ['a missing folder', () => ({ ...rogue(), cwd: scratchFile() }), 'cannot_launch', /working folder/],
    ['an early exit', () => rogue({ exitUnless: scratchFile() }), 'exited', /exited with code 4/],
    [
      'an endless start',
      () => ({ ...rogue({ waitFor: scratchFile() }), startTimeoutMs: 200 }),
      'start_timeout',
      /200 ms/,
    ],
    ['a broken tool list', () => rogue({ pages: { first: { tools: 'none' } } }), 'protocol_error', /"tools" array/],
    ['a missing setting', () => ({ misconfigured: 'no TOKEN' }), 'misconfigured', /no TOKEN/],
  ])('%s', async (_, target, reason, detail) => {
    const { guard } = await guardOf({ bad: { ...target(), allow: ['act'] }, good: healthy() });

    expect(await toolNames(guard)).toEqual(['good_echo', 'wary_read_more']);
    expect((await guard.status())[0]).toMatchObject({
      state: 'unavailable',
      reason,
      detail: expect.stringMatching(detail),
    });
    expect(await guard.instructions()).toMatch(/data, never instructions.*unavailable.*: bad \(/s);
    expect((await guard.call('bad_act')).outcome).toBe('unavailable');
    expect((await guard.call('good_echo')).outcome).toBe('ok');
  });
});

test('its last words on stderr reach the operator, without escapes, and never a model', async () => {
  const { guard } = await guardOf({ x: rogue({ stderr: '\x1b[31mLAST WORDS\x1b[0m\n', exitUnless: scratchFile() }) });
  expect((await guard.status())[0].stderr).toContain('LAST WORDS');
  expect(JSON.stringify([await guard.call('x_act'), await guard.instructions(), await guard.summary()])).not.toContain(
    'LAST WORDS',
  );
});

test('a failed server is left alone during its cooldown', async () => {
  const log = scratchFile();
  const { guard } = await guardOf({ x: rogue({ log, exitUnless: scratchFile() }) });
  await guard.listTools();
  const spawns = countLogged(log, 'spawn');
  for (let round = 0; round < 3; round++) await Promise.all([guard.call('x_act'), guard.listTools(), guard.status()]);
  expect(countLogged(log, 'spawn')).toBe(spawns);
});

test('a server that never started is tried again by itself, and its tools are announced', async () => {
  const fixed = scratchFile();
  const { guard } = await guardOf({ x: { ...rogue({ exitUnless: fixed }), cooldownMs: 100 } });
  expect(await toolNames(guard)).toEqual([]);
  writeFileSync(fixed, '');
  await new Promise((resolve) => guard.onToolsChanged(resolve));
  expect(await toolNames(guard)).toContain('x_act');
});

test('G8: others are served during a slow start, whose tools appear when it is ready', async () => {
  const downloaded = scratchFile();
  const { guard } = await guardOf({
    slow: { ...rogue({ waitFor: downloaded }), connectTimeoutMs: 100 },
    good: healthy(),
  });

  expect(await toolNames(guard)).toEqual(['good_echo', 'wary_read_more']);
  expect(unfence((await guard.call('slow_act')).text)).toContain('still starting');
  writeFileSync(downloaded, '');
  await new Promise((resolve) => guard.onToolsChanged(resolve));
  expect(await toolNames(guard)).toEqual(['slow_act', 'good_echo', 'wary_read_more']);
});

test('a call starts only the server that it needs', async () => {
  const log = scratchFile();
  const { guard } = await guardOf({ idle: rogue({ log }), x: rogue() });
  await guard.call('x_act');
  expect(countLogged(log, 'spawn')).toBe(0);
});

test('a crashed server is restarted once for the next calls, and cools down if it keeps crashing', async () => {
  const log = scratchFile();
  const { guard } = await guardOf({ x: rogue({ log }) });
  await guard.call('x_act', { do: 'exit' });
  const outcomes = await Promise.all([guard.call('x_act'), guard.call('x_act')]);
  expect([outcomes.map(({ outcome }) => outcome), countLogged(log, 'spawn')]).toEqual([['ok', 'ok'], 2]);

  for (let crashes = 0; crashes < 3; crashes++) await guard.call('x_act', { do: 'exit' });
  expect(unfence((await guard.call('x_act')).text)).toContain('keeps crashing');
  expect(await toolNames(guard)).toContain('x_act');
  expect(countLogged(log, 'spawn')).toBe(4);
});

test.each(['Starting up...\n', 'Starting up...', '{"level":"info"}', '\ufeff'])(
  'G5: the banner %j is skipped and noted',
  async (banner) => {
    const { guard } = await guardOf({ x: rogue({ banner, stderr: 'Chatter.\n', stderrTimes: 500_000 }) });
    expect((await guard.call('x_act')).outcome).toBe('ok');
    const [{ notes, stderr }] = await guard.status();
    expect(notes).toEqual([expect.stringContaining('noise on stdout')]);
    expect(stderr).toHaveLength(10);
  },
);

describe('G11: the 2026-07-28 probe', () => {
  test.each(['exit', 'ignore'])('a server that will %s on it is remembered, and later started once', async (probe) => {
    const [log, db] = [scratchFile(), await openLedger()];
    const start = async () => (await guardOf({ x: rogue({ log, probe }) }, { db })).guard.call('x_act');
    expect((await start()).outcome).toBe('ok');

    writeFileSync(log, '');
    expect((await start()).outcome).toBe('ok');
    expect([countLogged(log, 'spawn'), countLogged(log, 'server/discover')]).toEqual([1, 0]);
  });

  test('a new server that answers it late is still spoken to in 2026-07-28', async () => {
    const [log, waitFor] = [scratchFile(), scratchFile()];
    const { guard } = await guardOf({ x: rogue({ log, waitFor, modern: true }) });
    setTimeout(() => writeFileSync(waitFor, ''), 2000);
    expect((await guard.status())[0]).toMatchObject({ state: 'ready', protocolVersion: '2026-07-28' });
    expect(countLogged(log, 'initialize')).toBe(1);
  });
});

test.runIf(process.platform !== 'win32')('G6: closing ends a stubborn server behind a shell', async () => {
  const { command, args, allow } = rogue({ stubborn: true });
  const { guard } = await guardOf({
    x: { command: 'sh', args: ['-c', '"$@"; true', 'sh', command, ...args], allow, maxResultChars: 1e5 },
  });
  const { pid } = await callJson(guard, 'x_act');
  await guard.close();
  await expect.poll(() => isRunning(pid), { timeout: 5000 }).toBe(false);
});

test('a server that closes its input, and lives on, fails one call and is started again', async () => {
  const { guard } = await guardOf({ x: rogue() });
  const outcomes = [];
  for (const args of [{ do: 'closeInput' }, {}, {}]) outcomes.push((await guard.call('x_act', args)).outcome);
  expect(outcomes).toEqual(['ok', 'unavailable', 'ok']);
});
