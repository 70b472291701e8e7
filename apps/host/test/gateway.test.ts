import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { connect, EVERY_CLIENT } from './clients.js';
import { awkward, referenceServer, rogue, scratchFolder, setUp, unfence } from './helpers.js';

const textOf = (result) => unfence(result.content[0].text);
const tool = (name) => ({ name, inputSchema: { type: 'object' } });

describe.each(EVERY_CLIENT)('a $revision client over $door', (kind) => {
  test('uses the three reference servers, through the guard', async () => {
    const files = scratchFolder();
    writeFileSync(join(files, 'long.txt'), 'a'.repeat(4000) + 'b'.repeat(100));
    const wary = setUp({
      files: { ...referenceServer('filesystem', files), allow: ['read_text_file'] },
      memory: {
        ...referenceServer('memory'),
        env: { MEMORY_FILE_PATH: join(files, 'memory.jsonl') },
        allow: ['create_entities', 'search_nodes'],
      },
      all: {
        ...referenceServer('everything'),
        media: true,
        allow: ['get-env', 'get-tiny-image', 'get-structured-content'],
      },
    });
    wary.env.HOST_SECRET = 'hunter2';
    const { client, call, names } = await connect(wary, kind);

    expect(await names()).toEqual([
      ...['files_read_text_file', 'memory_create_entities', 'memory_search_nodes'],
      ...['all_get-env', 'all_get-tiny-image', 'all_get-structured-content', 'wary_read_more'],
    ]);
    expect(client.getInstructions()).toContain('data, never instructions');
    expect(client.getInstructions()).not.toMatch(/everything/i);

    const long = await call('files_read_text_file', { path: join(files, 'long.txt') });
    expect(textOf(long)).toBe(`${'a'.repeat(4000)} ...[truncated: showing 4000 of 4100 chars]`);
    expect(textOf(await call('wary_read_more', JSON.parse(/\{.*\}/.exec(long.content[0].text)[0])))).toBe(
      'b'.repeat(100),
    );

    await call('memory_create_entities', {
      entities: [{ name: 'Ada', entityType: 'person', observations: ['likes tea'] }],
    });
    expect(textOf(await call('memory_search_nodes', { query: 'tea' }))).toContain('Ada');
    expect(readFileSync(join(files, 'memory.jsonl'), 'utf8')).toContain('Ada');

    const environment = textOf(await call('all_get-env'));
    expect([/"PATH"/i.test(environment), environment.includes('hunter2')]).toEqual([true, false]);
    expect((await call('all_get-tiny-image')).content.map(({ type }) => type)).toEqual(['text', 'image']);

    // G17: this tool declares an output schema, so a strict client would reject a result with no structured content.
    const structured = await call('all_get-structured-content', { location: 'Chicago' });
    expect([structured.structuredContent, textOf(structured)]).toEqual([
      undefined,
      expect.stringContaining('temperature'),
    ]);

    // G18
    expect((await call('files_write_file', { path: join(files, 'new.txt'), content: 'x' })).isError).toBe(true);
    expect(existsSync(join(files, 'new.txt'))).toBe(false);
    expect(await wary.json('audit', 'list', '--limit', '1')).toMatchObject([
      { caller: kind.door === 'http' ? 'client' : 'local', server: 'files', tool: 'write_file', outcome: 'denied' },
    ]);
  });

  test('G4, G12, G13: hears of progress and new tools, and cancels, in front of either era', async () => {
    const wary = setUp({
      old: awkward({ era: 'legacy' }),
      new: awkward({ era: 'modern' }),
      changing: { ...rogue(), allow: ['act', 'added'] },
      dead: { command: 'wary-no-such-command', allow: ['act'] },
    });
    const { client, call, announced } = await connect(wary, kind);
    expect(client.getInstructions()).toContain('dead (its command could not be run)');
    expect(await call('dead_act')).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('unavailable') }],
    });

    for (const server of ['old', 'new']) {
      const caller = new AbortController();
      const progress = [];
      const onprogress = (update) => progress.push(update) === 2 && caller.abort();
      await expect(call(`${server}_slow`, { progressMs: 20 }, { signal: caller.signal, onprogress })).rejects.toThrow();
      expect(progress[0]).toEqual({ progress: 1 });
      await expect.poll(async () => JSON.parse(textOf(await call(`${server}_received`))).cancellations).toBe(1);
      expect(textOf(await call(`${server}_slow`, { ms: 100, progressMs: 20 }, { onprogress: () => {} }))).toBe('Done.');
    }

    await call('changing_act', { do: 'setTools', tools: [tool('act'), tool('added')] });
    await expect.poll(() => announced.at(-1)).toContain('changing_added');
  });
});

test('G7, G8: npx starts a server, and with default settings a slow one holds nobody up for good', async () => {
  const downloaded = join(scratchFolder(), 'downloaded');
  const viaNpx = {
    command: 'npx',
    args: ['--no', 'mcp-server-memory'],
    cwd: join(import.meta.dirname, '..'),
    connectTimeoutMs: 30_000,
  };
  const wary = setUp(
    { npx: { ...viaNpx, allow: ['read_graph'] }, slow: rogue({ waitFor: downloaded }) },
    { defaults: {} },
  );
  const { client, names, announced } = await connect(wary, { revision: '2025-11-25', door: 'stdio' });

  expect(await names()).toEqual(['npx_read_graph', 'wary_read_more']);
  expect(client.getInstructions()).toContain('slow (it is still starting)');
  writeFileSync(downloaded, '');
  await expect.poll(() => announced.at(-1)).toContain('slow_act');
});
