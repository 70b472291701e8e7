import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { rogue } from '../../../tooling/testing/rogue.js';
import { scratchFolder } from '../../../tooling/testing/scratch.js';
import { awkwardOverHttp } from '../../guard-kit/dist/testing/index.js';
import { after, goodTool, mcpContract, notesServer } from './helpers.js';

const offering = (...tools) => after(rogue({ tools }));

test('lint fails on errors only, and finds nothing in a contract-kit server', async () => {
  expect(await mcpContract('lint', ...after(notesServer))).toMatchObject({
    code: 0,
    stdout: '1 tools: 0 error(s), 0 warning(s).\n',
  });
  expect(await mcpContract('lint', ...offering(goodTool({ type: 'string' })))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('warning  x_one input.a: has no maxLength [unbounded]'),
  });
});

test.each(['Listening!\n', 'Listening!'])('lint reports the banner %j', async (banner) => {
  const { code, stdout } = await mcpContract('lint', '--json', ...after(rogue({ banner, tools: [goodTool()] })));
  expect([code, JSON.parse(stdout)]).toMatchObject([1, { tools: 1, findings: [{ rule: 'stdout-noise' }] }]);
});

test('lint reads a server at a URL', async () => {
  const server = await awkwardOverHttp();
  onTestFinished(server.close);
  expect(await mcpContract('lint', '--url', server.url)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('twin: is listed more than once'),
  });
});

test('check tells breaking changes from compatible ones, by tool and field', async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'package.json'), '{}');
  const other = goodTool(undefined, { name: '../other' });
  await mcpContract('snapshot', folder, ...offering(goodTool(), other));
  expect(readdirSync(folder).sort()).toEqual(['..%2Fother.tool.json', 'package.json', 'x_one.tool.json']);

  expect(await mcpContract('check', folder, ...offering(goodTool(undefined, { title: 'Uno' }), other))).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('warning  x_one title: changed from "One" to "Uno" [compatible]'),
  });
  expect(await mcpContract('check', folder, ...offering(goodTool({ type: 'string' })))).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/error +\.\.\/other: was removed.*\nerror +x_one input\.a: type changed/),
  });

  await mcpContract('snapshot', folder, ...offering(goodTool()));
  expect(readdirSync(folder).sort()).toEqual(['package.json', 'x_one.tool.json']);
});

test("docs keeps a server's text as text", async () => {
  const { stdout } = await mcpContract(
    'docs',
    ...offering(goodTool({ type: 'string', maxLength: 9, description: 'a | b\n<img>![x](y)\x1b' })),
  );
  expect(stdout).toContain('| `a` | string (up to 9 characters), required | a \\| b \\<img\\>!\\[x\\](y)\\u001b |');
});

test.each([
  [['lint'], 2, 'Give either a command'],
  [['check', 'absent', '--', 'x'], 2, 'There is no snapshot'],
  [['lint', '--', 'wary-no-such-command'], 1, 'could not be listed'],
  [['lint', ...after(rogue({ stderr: 'Set API_KEY.', exitUnless: 'absent' }))], 1, 'Set API_KEY.'],
  [['lint', ...after(rogue({ pages: { first: { tools: [], nextCursor: 'first' } } }))], 1, 'pages never end'],
])('failure %# says why', async (args, code, message) => {
  expect(await mcpContract(...args)).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
});
