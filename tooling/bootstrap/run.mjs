// @ts-check
// The root scripts start here. It is JavaScript with no dependencies, because it runs before anything is installed.
//   run.mjs task NAME        prepare the checkout, then run a root script under pnpm
//   run.mjs app NAME ARGS    prepare the checkout, then run an app on the checkout's policy and data
//   run.mjs built NAME ARGS  run an app as it is built now
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { pnpm, root } from './pnpm.mjs';
import { prepareCheckout } from './prepare.mjs';

const [mode, name = '', ...args] = process.argv.slice(2);

const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Wary needs Node 20.19 or newer. This is Node ${process.versions.node}.`);
  process.exit(1);
}

if (mode !== 'built') prepareCheckout();
if (mode === 'task') process.exitCode = pnpm(['run', name, ...args], { stdio: 'inherit' });
else await runApp();

/** The app runs in this process, so that signals and stdio reach it directly. */
async function runApp() {
  const config = join(root, 'wary.example.json');
  const dataDir = join(root, '.data');
  process.env.WARY_CONFIG ||= config;
  process.env.WARY_DATA_DIR ||= dataDir;
  // Tells the host when it may print the short `npm run wary` form of a command.
  process.env.WARY_NPM_SCRIPT_FOR = JSON.stringify([config, dataDir]);
  // npm moved to the root, but a relative path on the command line counts from where it was typed.
  process.chdir(process.env.INIT_CWD ?? '.');
  process.env.BOOKSHELF_DB_PATH = resolve(
    process.env.BOOKSHELF_DB_PATH || join(process.env.WARY_DATA_DIR, 'bookshelf.db'),
  );

  const cli = join(root, 'apps', name, 'dist', 'cli.js');
  process.argv = [process.execPath, cli, ...args];
  await import(pathToFileURL(cli).href);
}
