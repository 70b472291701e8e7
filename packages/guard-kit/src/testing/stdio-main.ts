import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { newState } from './awkward-server.js';
import { type Era, serveOver } from './serve.js';

const [name = 'awkward', era = 'both'] = process.argv.slice(2);
serveOver(
  new StdioServerTransport(),
  era as Era,
  newState(name, () => process.exit(1)),
);
