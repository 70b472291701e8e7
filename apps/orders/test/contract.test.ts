import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { compareTools, lint, readContract, readSnapshot, reference } from '@wary-mcp/contract-kit/testing';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, emptyShop, seededShop } from './helpers.js';

test('the contract is the pinned one, lints without errors, and is what the manual says', async () => {
  const contract = await readContract({ command: process.execPath, args: [CLI], env: emptyShop().env });
  expect(contract.tools.map(({ name }) => name)).toEqual(['list_orders', 'get_order', 'cancel_order']);
  expect(Object.keys(contract.tools[2].inputSchema.properties)).toEqual(['orderId']);
  expect(compareTools(readSnapshot(join(import.meta.dirname, '../contract')), contract.tools)).toEqual([]);
  expect(lint(contract).map(({ severity, rule }) => `${severity} ${rule}`)).toEqual(['warning common-prefix']);
  await expect(`${reference(contract)}\n`).toMatchFileSnapshot('../../../docs/orders-tools.md');
});

test('a 2026-07-28 client meets the same rule', async () => {
  const { env, approve } = await seededShop();
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI], env, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const cancel = () => client.callTool({ name: 'cancel_order', arguments: { orderId: 'ORD-1001' } });

  expect((await cancel()).isError).toBe(true);
  await approve();
  expect((await cancel()).structuredContent.status).toBe('cancelled');
});
