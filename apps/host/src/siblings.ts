import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';

export type Sibling = 'bookshelf' | 'orders';

/** Its script, if it is installed. In a checkout and in `node_modules` alike, the apps stand side by side. */
export function findSibling(name: Sibling): string | undefined {
  const script = join(realpathSync(process.argv[1] ?? ''), '../../..', name, 'dist', 'cli.js');
  return existsSync(script) ? script : undefined;
}

export const HOW_TO_ADD = 'Install @wary-mcp/bookshelf and @wary-mcp/orders in the same place as @wary-mcp/host.';
