// @ts-check
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = resolve(fileURLToPath(new URL('../..', import.meta.url)));

/** Set-up talks on stderr and reads nothing, so that an app's stdin and stdout carry only its own protocol. */
const QUIET = /** @type {import('node:child_process').StdioOptions} */ (['ignore', 2, 2]);

/**
 * Runs npm and returns its exit code.
 * @param {string[]} args
 * @param {{ cwd?: string, stdio?: import('node:child_process').StdioOptions, env?: NodeJS.ProcessEnv }} options
 */
export function npm(args, { cwd = root, stdio = QUIET, env = {} }) {
  // An outer npx leaks the first two, which break a nested `npm exec`. `npm run --silent` would hide errors.
  const { npm_config_call, npm_config_package, npm_config_loglevel, ...inherited } = process.env;
  const options = { cwd, stdio, env: { ...inherited, TURBO_TELEMETRY_DISABLED: '1', ...env } };
  // On Windows npm is a batch file, which only a shell can start.
  const result =
    process.platform === 'win32'
      ? spawnSync(['npm', ...args.map((arg) => `"${arg}"`)].join(' '), { ...options, shell: true })
      : spawnSync('npm', args, options);
  if (result.error) console.error(`npm could not be run: ${result.error.message}`);
  return result.status ?? 1;
}

/**
 * Runs the pinned pnpm, whether or not any pnpm is installed, and returns its exit code.
 * @param {string[]} args
 * @param {import('node:child_process').StdioOptions} [stdio]
 */
export function pnpm(args, stdio) {
  const { packageManager } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return npm(['exec', '--yes', '--prefer-offline', `--package=${packageManager}`, '--', 'pnpm', ...args], { stdio });
}
