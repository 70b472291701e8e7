import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { npm, pnpm, root } from '../bootstrap/pnpm.mjs';
import { scratchFolder } from '../testing/scratch.js';

const LIBRARIES = ['contract-kit', 'guard-kit', 'sqlite-store'];
const APPS = ['bookshelf', 'orders', 'host'];
const packed = mkdtempSync(join(tmpdir(), 'wary-packed-'));
const tarball = (name) => join(packed, `${name}.tgz`);
const ours = (bin) => join(root, 'node_modules', '.bin', bin);

beforeAll(() => {
  for (const name of [...LIBRARIES, ...APPS]) {
    const cwd = join(root, APPS.includes(name) ? 'apps' : 'packages', name);
    if (pnpm(['pack', '--out', tarball(name)], { cwd, stdio: ['ignore', 'ignore', 2] }) !== 0)
      throw new Error(`${name} did not pack.`);
  }
});
afterAll(() => rmSync(packed, { recursive: true }));

/** An empty folder, with a home of its own, into which npm has installed `specs`. */
function installed(...specs) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module", "private": true }');
  expect(npm(['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error', ...specs], { cwd })).toBe(
    0,
  );
  // On Node 20 its install script would compile this again, for minutes, in every folder.
  const addon = 'node_modules/better-sqlite3/build/Release/better_sqlite3.node';
  const compiled = join(root, 'packages/sqlite-store', addon);
  if (existsSync(compiled)) cpSync(compiled, join(cwd, addon));

  const env = { PATH: `${join(cwd, 'node_modules/.bin')}:${process.env.PATH}`, HOME: cwd };
  function run(command, ...args) {
    const { status, stdout, stderr } = spawnSync(command, args, { cwd, env, encoding: 'utf8' });
    return `${status}: ${stdout}${stderr}`;
  }
  return { run, write: (name, text) => writeFileSync(join(cwd, name), text) };
}

test.each([...LIBRARIES, ...APPS])('%s packs with a README, a licence and nothing stray', (name) => {
  const files = execFileSync('tar', ['-tzf', tarball(name)], { encoding: 'utf8' })
    .trim()
    .split('\n');
  const built = /^package\/(dist\/.*\.(js|json|css|html|svg|LEGAL\.txt)|types\/.*\.d\.ts|wary\.schema\.json)$/;
  expect(files.filter((file) => !built.test(file)).sort()).toEqual([
    'package/LICENSE',
    'package/README.md',
    'package/package.json',
  ]);
  const checks = [
    ['publint', tarball(name), '--strict'],
    ...(LIBRARIES.includes(name) ? [['attw', tarball(name), '--profile', 'esm-only']] : []),
  ];
  for (const [bin, ...args] of checks) {
    const { status, stdout } = spawnSync(ours(bin), args, { encoding: 'utf8' });
    expect(status, stdout).toBe(0);
  }
});

test('bookshelf works alone', () => {
  const { run, write } = installed(tarball('bookshelf'));
  write('books.csv', 'Title;Author;Review\nEmma;Jane Austen;<b>Good</b>\n');
  expect(run('bookshelf-mcp', 'import', 'books.csv')).toMatch(/^0: .*1 added/);
  expect(run('bookshelf-mcp', 'export', '--format', 'csv')).toMatch(/^0: .*Emma/s);
});

test('orders works alone', () => {
  const { run, write } = installed(tarball('orders'));
  write('orders.csv', 'Order ID,Status,Total,Currency\nA-1,pending,5.00,EUR\n');
  expect([run('orders-mcp', 'seed'), run('orders-mcp', 'audit', 'verify')]).toEqual(
    Array(2).fill(expect.stringMatching(/^0: /)),
  );
  expect(run('orders-mcp', 'import', 'orders.csv', '--map', 'id=Order ID')).toMatch(/^0: .*1 added/);
});

test('the host works alone, and says how to add its siblings', () => {
  const { run } = installed(tarball('host'));
  expect([run('wary', 'init'), run('wary', 'doctor'), run('wary', 'chat', 'Hello.')]).toEqual(
    Array(3).fill(expect.stringMatching(/^0: /)),
  );
  expect(run('wary', 'demo')).toMatch(/^1: .*Install .*@wary-mcp\/orders/s);
});

test('beside its siblings, the host finds them and its demo holds', () => {
  const { run } = installed(...APPS.map(tarball));
  expect([run('wary', 'init'), run('wary', 'demo')]).toEqual(Array(2).fill(expect.stringMatching(/^0: /)));
  expect(run('wary', 'call', 'bookshelf_list_books')).toMatch(/^0: <tool_result server="bookshelf"/);
});

test('the libraries serve a strict TypeScript program', () => {
  const { run, write } = installed(...LIBRARIES.map(tarball), 'zod@4', '@types/node@20');
  write('main.ts', readFileSync(join(import.meta.dirname, 'consumer.ts')));
  const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023', '--types', 'node'];
  expect(run(ours('tsc'), ...options, 'main.ts')).toBe('0: ');
  expect(run(process.execPath, 'main.js')).toMatch(/^0: <tool_result server="greeter".*Hello, Wary.*verifies: true/s);
});
