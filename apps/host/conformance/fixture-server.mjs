import { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { TOOLS } from './fixture-tools.mjs';

const listed = () =>
  Object.entries(TOOLS).flatMap(([name, { isListed = true, inputSchema = { type: 'object' } }]) =>
    isListed ? { name, inputSchema } : [],
  );

serveStdio(() => {
  const server = new Server({ name: 'fixture', version: '1.0.0' }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler('tools/list', () => ({ tools: listed() }));
  server.setRequestHandler('tools/call', ({ params }, { mcpReq }) => TOOLS[params.name].run(mcpReq, server));
  return server;
});
