import { LEGACY, MODERN, type Transport } from './transports.js';

export interface Client {
  request(method: string, params?: object): Promise<Record<string, unknown>>;
  /** Resolves to the first text block, and throws on any kind of error. */
  call(name: string, args?: object): Promise<string>;
  rest(): void;
}

const clientInfo = { name: 'bench', version: '1.0.0' };
const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
  'io.modelcontextprotocol/clientInfo': clientInfo,
};

export async function connect(transport: Transport, revision: string = LEGACY, prefix = ''): Promise<Client> {
  const _meta = revision === MODERN ? ENVELOPE : undefined;
  let lastId = 0;

  async function request(method: string, params?: object): Promise<Record<string, unknown>> {
    const reply = await transport.send({ id: ++lastId, method, params: { ...params, _meta } });
    if (!reply?.result) throw new Error(`${method} failed: ${reply?.error?.message}`);
    return reply.result;
  }

  async function call(name: string, args: object = {}): Promise<string> {
    const { content, isError } = await request('tools/call', { name: prefix + name, arguments: args });
    const text = (content as { text: string }[])[0]?.text ?? '';
    if (isError) throw new Error(`${name} failed: ${text}`);
    return text;
  }

  if (_meta) {
    await request('server/discover');
  } else {
    await request('initialize', { protocolVersion: LEGACY, capabilities: {}, clientInfo });
    await transport.send({ method: 'notifications/initialized' });
  }
  return { request, call, rest: transport.rest };
}
