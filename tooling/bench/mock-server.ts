// The server behind every gateway in the benchmark. It has no dependencies, so that it costs less than they do.
import { createInterface } from 'node:readline';

type Arguments = { text?: string; chars?: number };

const tools: Record<string, (args: Arguments) => string> = {
  echo: ({ text = '' }) => text,
  big: ({ chars = 0 }) => ''.padEnd(chars, 'The quick brown fox jumps over the lazy dog. '),
};

for (let extra = 0; extra < Number(process.argv[2] ?? 0); extra++) tools[`extra_${extra}`] = () => '';

const inputSchema = { type: 'object', properties: { text: { type: 'string' }, chars: { type: 'number' } } };

const results: Record<string, (params: { name: string; arguments: Arguments }) => object> = {
  initialize: () => ({
    protocolVersion: '2025-11-25',
    capabilities: { tools: {} },
    serverInfo: { name: 'mock', version: '1.0.0' },
  }),
  ping: () => ({}),
  'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema })) }),
  'tools/call': (params) => ({ content: [{ type: 'text', text: tools[params.name]?.(params.arguments) }] }),
};

process.stdout.on('error', () => process.exit(0));
createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const result = results[method]?.(params);
  const reply = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
  process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', id, ...reply })}\n`);
});
