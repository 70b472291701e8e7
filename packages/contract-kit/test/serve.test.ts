import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../../tooling/testing/scratch.js';
import { startServer } from '../dist/testing/index.js';
import { notesServer } from './helpers.js';

async function start(env) {
  const server = await startServer({ ...notesServer, env });
  onTestFinished(server.close);
  return { ...server, save: (args) => server.attempt('notes_save', args) };
}

test('a result has text and structured content, and neither holds what the output schema does not name', async () => {
  const { save } = await start();
  const received = '{"text":"hi","stars":3}';
  expect(await save({ text: 'hi' })).toEqual({
    isError: false,
    text: `Saved ${JSON.stringify({ received })}`,
    structured: { received },
  });
});

test('null means "left out" at any depth, except where it clears', async () => {
  const { save } = await start();
  const { structured } = await save({ text: 'hi', stars: null, how: null, label: null, links: [{ to: null }] });
  expect(JSON.parse(structured.received)).toEqual({ text: 'hi', stars: 3, label: null, links: [{}] });
});

test('bad arguments are answered with the field and the limit, and never the value', async () => {
  const { save } = await start();
  for (const [args, problem] of [
    [{ text: null }, 'text is required'],
    [{ text: 'CANARY'.repeat(9) }, 'text must have at most 50 characters'],
    [{ text: 'a', stars: 6 }, 'stars must be at most 5'],
    [{ text: 'a', stars: 1.5 }, 'stars must be of type integer'],
    [{ text: 'a', how: 'CANARY' }, 'how must be one of: refuse, throw, print, misreport'],
    [{ text: 'a', links: [null] }, 'links[0] must be of type object'],
    [{ text: 'a', star: 1 }, 'star: no such argument. The valid ones are: text, stars, label, how, links'],
    [{ text: 'a', links: [{ too: 1 }] }, 'links[0].too: no such argument. The valid ones are: to'],
  ]) {
    expect(await save(args)).toEqual({
      isError: true,
      text: `Nothing was done. Correct these arguments and call again:\n- ${problem}`,
    });
  }
});

test('a ToolError reaches the model; any other error, or a wrong output, is masked and logged', async () => {
  const { save, stderr } = await start();
  expect(await save({ text: 'a', how: 'refuse' })).toEqual({
    isError: true,
    text: 'Note 9 was not found. Call notes_list.',
  });
  for (const how of ['throw', 'misreport']) {
    expect(await save({ text: 'CANARY', how })).toEqual({
      isError: true,
      text: expect.stringMatching(/^The server failed unexpectedly[^/]*$/),
    });
  }
  await expect.poll(stderr).toContain('disk /dev/sda1 refused \\"[text]\\"');
  expect(stderr()).not.toContain('CANARY');
});

test('what a dependency prints goes to stderr, and stdout has only the protocol', async () => {
  const { save, stderr, noise } = await start();
  await save({ text: 'a', how: 'print' });
  await expect.poll(stderr).toContain('chatter\nmore chatter');
  expect(noise).toEqual([]);
});

test('the daily log has names, numbers and durations but no text, and old files go', async () => {
  const LOGS = scratchFolder();
  const day = (daysAgo) => `notes-${new Date(Date.now() - daysAgo * 86_400_000).toISOString().slice(0, 10)}.log`;
  for (const file of [day(15), day(12), 'diary-2001-01-01.log']) writeFileSync(join(LOGS, file), '');
  const { save } = await start({ LOGS });
  await save({ text: 'CANARY', stars: 4, CANARY: 5 });

  expect(readdirSync(LOGS).sort()).toEqual(['diary-2001-01-01.log', day(12), day(0)]);
  expect(JSON.parse(readFileSync(join(LOGS, day(0)), 'utf8'))).toEqual({
    ...{ time: expect.any(String), tool: 'notes_save', arguments: ['text', 'stars'], numbers: { stars: 4 } },
    ...{ outcome: 'refused', durationMs: expect.any(Number) },
  });
});

test('the handshake and the tool list do not wait for opening, and calls do', async () => {
  const OPEN_WHEN = join(scratchFolder(), 'ready');
  const { save, client } = await start({ OPEN_WHEN });
  const order = [];
  const saved = save({ text: 'a' }).then(() => order.push('call'));
  await client.listTools().then(() => order.push('list'));
  writeFileSync(OPEN_WHEN, '');
  await saved;
  expect(order).toEqual(['list', 'call']);
});

test('it speaks 2026-07-28 too', async () => {
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  await client.connect(new StdioClientTransport({ ...notesServer, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  await client.listTools();
  expect((await client.callTool({ name: 'notes_save', arguments: { text: 'a' } })).structuredContent).toHaveProperty(
    'received',
  );
});

test('when stdin closes, it answers what it was sent and exits', () => {
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'notes_save', arguments: { text: 'a' } },
  };
  const { status, stdout } = spawnSync(notesServer.command, notesServer.args, {
    input: `${JSON.stringify(call)}\n`,
    timeout: 30_000,
    killSignal: 'SIGKILL',
  });
  expect([status, JSON.parse(stdout).result.structuredContent]).toEqual([0, { received: '{"text":"a","stars":3}' }]);
});
