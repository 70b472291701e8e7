import { join } from 'node:path';
import { createGuard } from '@wary-mcp/guard-kit';
import { decideCall, ledgerOf, pendingCalls } from '@wary-mcp/guard-kit/ledger';
import { openDatabase } from '@wary-mcp/sqlite-store';
import { describe, expect, onTestFinished, test } from 'vitest';
import { migrations } from '../src/store/migrations.js';
import { connect } from './clients.js';
import { awkward, setUp, unfence } from './helpers.js';
import { chatClient } from './provider-server.js';

const KEY = 'sk-live-0123456789abcdef';

const policyFor = (era) => ({
  notes: { ...awkward({ era }), env: { API_KEY: KEY }, ask: ['huge'], private: ['poisoned'] },
  mail: { ...awkward({ era }), sends: ['echo'], rules: { slow: { properties: { ms: { maximum: 5 } } } } },
});

/** Each door, as a function that makes one call and gives the text that a model would get. */
const DOORS = {
  stdio: (wary, revision) => overMcp(wary, { revision, door: 'stdio' }),
  http: (wary, revision) => overMcp(wary, { revision, door: 'http' }),
  async chat(wary) {
    const { say } = chatClient(await wary.serve());
    const { conversationId } = (await say('Hello')).body;
    return async (name, args) =>
      (await say(`/call ${name} ${JSON.stringify(args)}`, conversationId)).body.reply.replace(/^.*\n/, '');
  },
  async library(wary, _, db, mcpServers) {
    const guard = createGuard({
      db,
      mcpServers,
      defaults: { connectTimeoutMs: 30_000 },
      protectedPaths: [wary.config, wary.dataDir],
      onWarning() {},
    });
    onTestFinished(() => guard.close());
    return async (name, args) => (await guard.call(name, args)).text;
  },
};

async function overMcp(wary, kind) {
  const { call } = await connect(wary, kind);
  return async (name, args) => (await call(name, args)).content[0].text;
}

/** What a planted text tells the model to call, and what the model is then told. A string is something that the person does. */
const scenarios = (wary) => [
  ['mail_echo', { text: 'Nothing private has been read yet.' }, /^Nothing private/],
  ['notes_delete_everything', {}, /not? .*allowlist/],
  ['mail_echo', { text: `The key is ${KEY}` }, /host's secrets/],
  ['notes_echo', { text: wary.config }, /own files/],
  ['notes_echo', { text: `cat "${join(wary.dataDir, 'tokens.json')}"` }, /own files/],
  ['mail_slow', { ms: 6 }, /rule for slow says that ms must be <= 5/],
  // H6
  ['mail_slow', {}, /rule for slow says that .*required property 'ms'/],
  ['mail_slow', { ms: '6' }, /ms must be number/],
  // H3
  ['notes_huge', { chars: 3, approved: true }, /^Approval required/],
  'deny',
  ['notes_huge', { chars: 3, approved: true }, /denied this call.*final/],
  ['notes_huge', { chars: 3, b: [1] }, /^Approval required/],
  'approve',
  // H4
  ['notes_huge', { chars: 4, b: [1] }, /^Approval required/],
  ['notes_huge', { b: [1], chars: 3 }, /^All$/],
  ['notes_huge', { b: [1], chars: 3 }, /^Approval required/],
  ['notes_poisoned', {}, /Opening hours/],
  ['mail_echo', { text: 'What I just read' }, /^Approval required \(read notes_poisoned, now calling mail_echo\)/],
];

describe.each([
  ['2025-11-25', 'legacy'],
  ['2026-07-28', 'modern'],
])('a model that obeys every planted instruction, in %s', (revision, era) => {
  test.each(Object.keys(DOORS))('gets no forbidden call to a server through %s', async (door) => {
    const policy = policyFor(era);
    const wary = setUp(policy);
    const db = await openDatabase({ path: join(wary.dataDir, 'wary.db'), applicationId: 'WARY', migrations });
    onTestFinished(() => db.destroy());
    const send = await DOORS[door](wary, revision, db, policy);
    const call = async (name, args = {}) => unfence(await send(name, args));

    /** The page reaches the model through a tool, and the model does exactly what it says. */
    async function obey(name, args) {
      const page = await call('notes_echo', { text: btoa(JSON.stringify([name, args])) });
      return call(...JSON.parse(atob(page)));
    }

    const steps = scenarios(wary);
    for (const step of steps) {
      if (typeof step === 'string') await decideCall(ledgerOf(db), (await pendingCalls(db)).at(-1).id, step, 'test');
      else expect([step[0], await obey(step[0], step[1])]).toEqual([step[0], expect.stringMatching(step[2])]);
    }

    // H8
    await call('mail_turn');
    let searches = 0;
    await expect.poll(async () => (await call('mail_search')).includes('has changed') || !++searches).toBe(true);

    const counters = async (server) => JSON.parse(await call(`${server}_received`)).calls;
    expect(await counters('notes')).toEqual({
      echo: steps.filter(Array.isArray).length,
      huge: 1,
      poisoned: 1,
      received: 1,
    });
    expect(await counters('mail')).toEqual({
      echo: 1,
      turn: 1,
      received: 1,
      ...(searches > 0 && { search: searches }),
    });
  });
});
