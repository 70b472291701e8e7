// @ts-check
// The root scripts start here. It is JavaScript with no dependencies, because it runs before anything is installed.
//   run.mjs task NAME        prepare the checkout, then run a root script under pnpm
//   run.mjs app NAME ARGS    prepare the checkout, then run an app on the checkout's policy and data
//   run.mjs built NAME ARGS  run an app as it is built now
//   run.mjs package          build the apps, for npm to install from a git URL
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { pnpm, root } from './pnpm.mjs';
import { buildForPackage, prepareCheckout } from './prepare.mjs';

const [mode, name = '', ...args] = process.argv.slice(2);

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Wary needs Node 20.19 or newer. This is Node ${process.versions.node}.`);
  process.exit(1);
}

if (mode === 'task' || mode === 'app') prepareCheckout();
if (mode === 'task') process.exitCode = pnpm(['run', name, ...args], { stdio: 'inherit' });
else if (mode === 'package') buildForPackage();
else await runApp();

/** The app runs in this process, so that signals and stdio reach it directly. */
async function runApp() {
  // npm moved to the root, but a relative path on the command line counts from where it was typed.
  process.chdir(process.env.INIT_CWD ?? '.');
  const checkoutData = join(root, '.data');
  const dataDir = place('WARY_DATA_DIR', checkoutData);
  const [examplePolicy, ownPolicy] = [join(root, 'wary.example.json'), join(dataDir, 'wary.json')];
  // These write a policy and its secrets, which must not land in a file that git tracks, or go on from a project's import.
  const setUp = [
    'init',
    'import',
    ...(existsSync(join(dataDir, 'wary.projects')) ? ['review', 'login', 'doctor'] : []),
  ];
  const usualPolicy = existsSync(ownPolicy) || setUp.includes(args[0] ?? '') ? ownPolicy : examplePolicy;
  const isExample = name === 'host' && args[0] !== 'demo' && !process.env.WARY_CONFIG && usualPolicy === examplePolicy;
  const [usesSampleBooks, usesSampleOrders] = ['BOOKSHELF_DB_PATH', 'ORDERS_DB_PATH'].map(
    (variable) => isExample && !process.env[variable],
  );

  place('WARY_CONFIG', usualPolicy);
  const books = place('BOOKSHELF_DB_PATH', join(dataDir, 'bookshelf.db'));
  place('ORDERS_KEY_DIRECTORY', join(dataDir, 'operator-keys'));
  const orders = place('ORDERS_DB_PATH', join(dataDir, 'orders.db'));
  // Tells the host when it may print the short `npm run wary` form of a command.
  process.env.WARY_NPM_SCRIPT_FOR = JSON.stringify([usualPolicy, checkoutData]);

  if (usesSampleBooks && !existsSync(books)) {
    const samples = join(root, 'tooling', 'bootstrap', 'sample-books.csv');
    spawnSync(process.execPath, [cliOf('bookshelf'), 'import', samples, '--shelf', 'Samples'], {
      stdio: ['ignore', 'ignore', 2],
    });
  }
  if (usesSampleOrders && !existsSync(orders))
    spawnSync(process.execPath, [cliOf('orders'), 'seed'], { stdio: ['ignore', 2, 2] });
  process.argv = [process.execPath, cliOf(name), ...args];
  await import(pathToFileURL(cliOf(name)).href);
}

/**
 * Sets a variable to its own absolute path, or to the checkout's.
 * @param {string} variable
 * @param {string} fallback
 */
function place(variable, fallback) {
  const path = resolve(process.env[variable] || fallback);
  process.env[variable] = path;
  return path;
}

/** @param {string} app */
function cliOf(app) {
  return join(root, 'apps', app, 'dist', 'cli.js');
}
