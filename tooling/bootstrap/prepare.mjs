// @ts-check
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  closeSync,
  existsSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { npm, pnpm, root } from './pnpm.mjs';

const store = join(root, 'packages', 'sqlite-store');
const NOT_SOURCE = new Set([
  'node_modules',
  'dist',
  'types',
  'test',
  'browser',
  'conformance',
  'install',
  'postgres',
  'soak',
  '.turbo',
]);

/** Installs and builds whatever is out of date. When nothing is, it costs a few milliseconds and prints nothing. */
export function prepareCheckout() {
  const parts = ['apps', 'packages'].flatMap((group) => subfolders(join(root, group))).concat(join(root, 'tooling'));
  const manifests = [root, ...parts].map((folder) => join(folder, 'package.json'));
  const dependencies = [join(root, 'pnpm-lock.yaml'), join(root, 'pnpm-workspace.yaml'), ...manifests];

  unlessFresh(
    'installed',
    () => dependencies,
    () => {
      console.error('Installing dependencies...');
      install();
      compileSqliteIfNeeded();
    },
  );
  const outputs = parts.flatMap((folder) =>
    ['index.js', 'main.js', 'bench.js'].map((file) => join(folder, 'dist', file)),
  );
  unlessFresh(
    'built',
    () => [...dependencies, ...parts.flatMap(sourceFiles), ...outputs],
    () => {
      console.error('Building...');
      succeed(pnpm(['--silent', 'run', 'build']));
    },
  );
}

/** Nothing runs in the clone that npm builds from, so it needs no SQLite. */
export function buildForPackage() {
  install();
  succeed(pnpm(['--silent', 'run', 'build', '--filter=./apps/*']));
}

function install() {
  // pnpm would warn about each workspace command, none of which is built yet.
  succeed(pnpm(['install', '--frozen-lockfile', '--loglevel=error', '--config.confirmModulesPurge=false']));
}

/**
 * Runs `step` unless the files and the Node version are as they were when it last succeeded.
 * @param {string} name
 * @param {() => string[]} files
 * @param {() => void} step
 */
function unlessFresh(name, files, step) {
  const stamp = join(root, 'node_modules', `.wary-${name}`);
  const fingerprint = () => {
    const facts = files().map((file) => [file, statSync(file, { throwIfNoEntry: false })?.mtimeMs]);
    return createHash('sha256')
      .update(JSON.stringify([process.version, facts]))
      .digest('hex');
  };
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === fingerprint()) return;
  step();
  writeFileSync(stamp, fingerprint());
}

/** Mirrors sqlite-store's choice: better-sqlite3 13, which ships binaries, wherever Node can load it. */
function compileSqliteIfNeeded() {
  const name = Number(process.versions.napi) >= 10 ? 'better-sqlite3-prebuilt' : 'better-sqlite3';
  const probe = spawnSync(process.execPath, ['-e', `new (require('${name}'))(':memory:')`], { cwd: store });
  if (probe.status === 0) return;

  console.error(`No SQLite binary loads on Node ${process.versions.node}, so one is fetched or compiled now.`);
  console.error('Compiling takes a minute or two, once. Node 22.14 and newer need no compiler.');
  const cwd = realpathSync(join(store, 'node_modules', name));
  const log = join(root, 'node_modules', 'sqlite-build.log');
  const output = openSync(log, 'w');
  const exitCode = npm(['run', 'install'], { cwd, env: { JOBS: 'max' }, stdio: ['ignore', output, output] });
  closeSync(output);
  succeed(exitCode, `It needs Python, make and a C++ compiler. The cause is in ${log}`);
}

/** @param {number} exitCode */
function succeed(exitCode, advice = 'The cause is above.') {
  if (exitCode === 0) return;
  console.error(`That step failed. ${advice}`);
  process.exit(exitCode);
}

/** @param {string} folder */
function subfolders(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
    entry.isDirectory() ? join(folder, entry.name) : [],
  );
}

/**
 * @param {string} folder
 * @returns {string[]}
 */
function sourceFiles(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (NOT_SOURCE.has(entry.name)) return [];
    return entry.isDirectory() ? sourceFiles(join(folder, entry.name)) : join(folder, entry.name);
  });
}
