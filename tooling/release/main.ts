// Turns the waiting changesets into versions and changelogs, in the workspace that is the working directory.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { includeBundlers } from './bundlers.js';

await includeBundlers(process.cwd());
const changeset = createRequire(import.meta.url).resolve('@changesets/cli/bin.js');
execFileSync(process.execPath, [changeset, 'version'], { stdio: 'inherit' });

for (const app of readdirSync('apps')) {
  const { version } = JSON.parse(readFileSync(join('apps', app, 'package.json'), 'utf8'));
  const listing = join('apps', app, 'server.json');
  writeFileSync(listing, readFileSync(listing, 'utf8').replaceAll(/(?<="version": ")[^"]+/g, version));
}
