// Rewrites each built server's pinned contract, using a database that is thrown away.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readContract, writeSnapshot } from '../packages/contract-kit/dist/testing/index.js';

const scratch = mkdtempSync(join(tmpdir(), 'wary-contract-'));
for (const app of ['bookshelf', 'orders']) {
  const env = { [`${app.toUpperCase()}_DB_PATH`]: join(scratch, `${app}.db`) };
  const { tools } = await readContract({ command: process.execPath, args: [`apps/${app}/dist/cli.js`], env });
  writeSnapshot(`apps/${app}/contract`, tools);
}
rmSync(scratch, { recursive: true });
