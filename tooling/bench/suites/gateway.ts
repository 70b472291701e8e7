import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, connect } from '../driver/client.js';
import { httpTransport, LEGACY, MODERN, stdioTransport } from '../driver/transports.js';
import { cpuMs, interleave, load, memoryMb } from '../measure.js';
import { PEERS, peerScript } from '../peers.js';
import { appCli, MOCK_SERVER } from '../places.js';
import { type Started, startNode } from '../processes.js';
import { check, figure, printTable } from '../report.js';

interface Gateway {
  name: string;
  args(port: string): string[];
  revision?: string;
  prefix?: string;
}

type Running = Started & { client: Client };

const ROUNDS = 7;
const BIG_CHARS = 8_000_000;
const TOKEN = 'benchmark-client-token';
let nextPort = 17_447;

function waryArgs(folder: string, ...command: string[]): string[] {
  const mock = { command: process.execPath, args: [MOCK_SERVER], allow: ['echo', 'big'] };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'wary.json'), JSON.stringify({ mcpServers: { mock }, serve: { callsPerMinute: 1e9 } }));
  return [appCli('host'), ...command, '--config', join(folder, 'wary.json'), '--data-dir', folder];
}

function gateways(folder: string): Gateway[] {
  const wary = (revision: string): Gateway => ({
    name: `Wary, ${revision}`,
    args: (port) => waryArgs(join(folder, revision), 'serve', '--port', port),
    revision,
    prefix: 'mock_',
  });
  const mock = [process.execPath, MOCK_SERVER];
  return [
    {
      name: `supergateway ${PEERS.supergateway}`,
      args: (port) => [
        ...[peerScript('supergateway'), '--stdio', mock.map((word) => `"${word}"`).join(' ')],
        ...['--outputTransport', 'streamableHttp', '--stateful', '--port', port, '--logLevel', 'none'],
      ],
    },
    {
      name: `mcp-proxy ${PEERS['mcp-proxy']}`,
      args: (port) => [
        peerScript('mcp-proxy'),
        '--host',
        '127.0.0.1',
        '--port',
        port,
        '--server',
        'stream',
        '--',
        ...mock,
      ],
    },
    wary(LEGACY),
    wary(MODERN),
  ];
}

async function start({ name, args, revision, prefix }: Gateway): Promise<Running> {
  const port = nextPort++;
  const started = startNode(args(String(port)), { WARY_TOKEN: TOKEN }, 'ignore');
  for (const deadline = performance.now() + 30_000; ; await sleep(5)) {
    try {
      return { ...started, client: await connect(httpTransport(port, TOKEN), revision, prefix) };
    } catch (cause) {
      if (performance.now() > deadline) throw new Error(`${name} did not start.`, { cause });
    }
  }
}

async function echo(client: Client, serial: number): Promise<void> {
  const text = String(serial).padEnd(100, '.');
  if (!(await client.call('echo', { text })).includes(text)) throw new Error('Wrong reply to echo.');
}

async function big(client: Client): Promise<void> {
  const text = await client.call('big', { chars: BIG_CHARS });
  if (text.length !== BIG_CHARS && !text.includes(`of ${BIG_CHARS} chars]`)) throw new Error('Wrong reply to big.');
}

async function measureCalls({
  client,
  pid,
}: Running): Promise<Record<'perSecond' | 'cpuMicros' | 'latencyMs', number>> {
  const cpuBefore = cpuMs(pid);
  const { calls, perSecond } = await load((serial) => echo(client, serial), { ms: 1500, inFlight: 32 });
  const cpuMicros = ((cpuMs(pid) - cpuBefore) * 1000) / calls;
  const { medianMs } = await load((serial) => echo(client, serial), { ms: 500 });
  client.rest();
  return { perSecond, cpuMicros, latencyMs: medianMs };
}

async function measureBig({ client, pid }: Running): Promise<{ cpu: number }> {
  const cpuBefore = cpuMs(pid);
  const { calls } = await load(() => big(client), { calls: 3 });
  client.rest();
  return { cpu: (cpuMs(pid) - cpuBefore) / calls };
}

async function measureStart(launch: () => Promise<Running>): Promise<{ ms: number }> {
  const startedAt = performance.now();
  const { client, stop } = await launch();
  await echo(client, 0);
  const ms = performance.now() - startedAt;
  client.rest();
  await stop();
  return { ms };
}

export async function gatewaySuite(folder: string): Promise<void> {
  const subjects = gateways(folder);
  const running: Running[] = [];
  const memory: number[] = [];
  for (const subject of subjects) {
    const gateway = await start(subject);
    await load((serial) => echo(gateway.client, serial), { calls: 20_000, inFlight: 32 });
    gateway.client.rest();
    running.push(gateway);
    memory.push(memoryMb(gateway.pid));
  }
  const calls = await interleave(running, ROUNDS, measureCalls);
  const bigs = await interleave(running, 3, measureBig);
  await Promise.all(running.map(({ stop }) => stop()));

  const startOnStdio = async (): Promise<Running> => {
    const started = startNode(waryArgs(join(folder, 'stdio'), 'gateway'));
    return { ...started, client: await connect(stdioTransport(started.child), LEGACY, 'mock_') };
  };
  const starts = await interleave(
    [...subjects.map((subject) => () => start(subject)), startOnStdio],
    ROUNDS,
    measureStart,
  );

  console.log('Wary runs with its token, every guard and the audit on. Only its rate limit is raised.');
  printTable(
    [
      'Gateway',
      'Calls/s, 32 in flight',
      'CPU µs a call',
      'One at a time, ms',
      '8 MB result, CPU ms',
      'Spawn to result, ms',
      'MB after 20,000 calls',
    ],
    subjects.map(({ name }, at) => {
      const figures = [
        calls[at]?.perSecond,
        calls[at]?.cpuMicros,
        calls[at]?.latencyMs,
        bigs[at]?.cpu,
        starts[at]?.ms,
        memory[at],
      ];
      return [name, ...figures.map((value) => figure(value ?? Number.NaN))];
    }),
  );
  console.log(`wary gateway, on stdio: ${figure(starts.at(-1)?.ms ?? Number.NaN)} ms from spawn to result.\n`);

  const [supergateway = 0, proxy = 0, ...ours] = calls.map(({ perSecond }) => perSecond);
  for (const [at, perSecond] of ours.entries()) {
    check(
      `${subjects[at + 2]?.name}: calls a second, over the faster peer's`,
      perSecond / Math.max(supergateway, proxy),
      { atLeast: 3 },
    );
  }
}
