import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { npm, root } from '../bootstrap/pnpm.mjs';
import { scratchFolder } from '../testing/scratch.js';

export const QUIETLY = ['--no-audit', '--no-fund', '--loglevel=error'];

/** An empty project, with a home of its own. */
export function newUser() {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module", "private": true }');
  const env = { PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`, HOME: cwd };
  return {
    cwd,
    env,
    run(command, ...args) {
      const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
      return `${status}: ${stdout}${stderr}`;
    },
    write: (name, text) => writeFileSync(join(cwd, name), text),
  };
}

/** A new user's project, into which npm has installed `specs`. */
export function installed(...specs) {
  const user = newUser();
  expect(npm(['install', '--ignore-scripts', ...QUIETLY, ...specs], { cwd: user.cwd })).toBe(0);
  lendSqlite(join(user.cwd, 'node_modules/better-sqlite3'));
  return user;
}

/** On Node 20 its install script would compile this again in every folder. The install from git does run that script. */
export function lendSqlite(folder) {
  const addon = 'build/Release/better_sqlite3.node';
  const compiled = join(root, 'packages/sqlite-store/node_modules/better-sqlite3', addon);
  if (existsSync(compiled) && existsSync(folder)) cpSync(compiled, join(folder, addon));
}
