import * as v2 from '@modelcontextprotocol/client';
import { StdioClientTransport as V2Stdio } from '@modelcontextprotocol/client/stdio';
import { Client as V1Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as V1Stdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as V1Http } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onTestFinished } from 'vitest';
import { CLI } from './helpers.js';

const info = { name: 'test', version: '1.0.0' };

const SDKS = {
  '2025-11-25': {
    Stdio: V1Stdio,
    Http: V1Http,
    create: (options) => new V1Client(info, options),
    call: (client, params, options) => client.callTool(params, undefined, options),
  },
  '2026-07-28': {
    // As a subclass it probes in place, instead of starting the gateway and its servers twice.
    Stdio: class extends V2Stdio {},
    Http: v2.StreamableHTTPClientTransport,
    create: (options) => new v2.Client(info, { ...options, versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    call: (client, params, options) => client.callTool(params, options),
  },
};

/** Each SDK line, pinned to its revision, through each door. */
export const EVERY_CLIENT = Object.keys(SDKS).flatMap((revision) =>
  ['stdio', 'http'].map((door) => ({ revision, door })),
);

export async function connect(wary, { revision, door }, served) {
  const { Stdio, Http, create, call } = SDKS[revision];
  let transport = new Stdio({ command: process.execPath, args: [CLI, 'gateway'], env: wary.env, stderr: 'ignore' });
  if (door === 'http') {
    const { origin, tokens } = served ?? (await wary.serve());
    transport = new Http(new URL(`${origin}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${tokens.client}` } },
    });
  }

  const announced = [];
  const onChanged = (_, tools) => announced.push(tools?.map(({ name }) => name));
  const client = create({ listChanged: { tools: { onChanged, debounceMs: 0 } } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return {
    client,
    announced,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    call: (name, args = {}, options) => call(client, { name, arguments: args }, options),
  };
}
