import { once } from 'node:events';
import http from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder, setUp } from '../test/helpers.js';
import { TOOLS } from './fixture-tools.mjs';
import { run, scenarios } from './suite.js';

/** The suite cannot send a token, so this adds one and changes nothing else. */
async function withToken({ origin, tokens }) {
  const relay = http.createServer((request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${tokens.client}` };
    const onward = http.request(origin + request.url, { method: request.method, headers }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
    });
    response.on('close', () => onward.destroy());
    request.pipe(onward.on('error', () => response.destroy()));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${relay.address().port}/mcp`;
}

test.each(scenarios('server'))('$scenario, $revision', async (chosen) => {
  const args = [join(import.meta.dirname, 'fixture-server.mjs')];
  const fixture = { command: process.execPath, args, prefix: '', media: true, allow: Object.keys(TOOLS) };
  const url = await withToken(await setUp({ fixture }).serve());
  expect(await run(['server', '--url', url], chosen, scratchFolder())).toEqual({ anyPassed: true, faults: [] });
});
