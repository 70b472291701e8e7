// A program outside the checkout that uses all three libraries. It is its own server, too.
import { defineTool, serve } from '@wary-mcp/contract-kit';
import { createGuard } from '@wary-mcp/guard-kit';
import { type LedgerTables, ledgerMigrations, verifyAudit } from '@wary-mcp/guard-kit/ledger';
import { openDatabase } from '@wary-mcp/sqlite-store';
import * as z from 'zod';

const greet = defineTool({
  name: 'greeter_greet',
  title: 'Greet',
  description: 'Greets someone by name.',
  effect: 'read',
  input: z.object({ name: z.string().max(40).describe('Whom to greet.') }),
  output: z.object({ greeting: z.string() }),
  run: ({ name }) => ({ greeting: `Hello, ${name}.` }),
  text: ({ greeting }) => greeting,
});

if (process.argv[2] === 'serve') {
  serve({ name: 'greeter', version: '1.0.0', tools: [greet], open: async () => ({}) });
} else {
  const db = await openDatabase<LedgerTables>({ path: 'app.db', applicationId: 'MINE', migrations: ledgerMigrations });
  const greeter = { command: process.execPath, args: ['main.js', 'serve'], allow: ['greeter_greet'] };
  const guard = createGuard({ db, mcpServers: { greeter } });
  console.log((await guard.call('greeter_greet', { name: 'Wary' })).text);
  await guard.close();
  console.log(`The audit verifies: ${(await verifyAudit(db)).ok}`);
}
