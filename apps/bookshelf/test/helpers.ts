import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { startServer } from '@wary-mcp/contract-kit/testing';
import { onTestFinished } from 'vitest';
import { scratchFolder } from '../../../tooling/testing/scratch.js';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

export const newPath = () => join(scratchFolder(), 'library', 'bookshelf.db');

export const commandFor = (path, env) => ({
  command: process.execPath,
  args: [CLI],
  env: { BOOKSHELF_DB_PATH: path, TZ: 'UTC', ...env },
});

/** The built server on a temporary library. Tools are named without their prefix. */
export async function start(path = newPath(), env = {}) {
  const server = await startServer(commandFor(path, env));
  onTestFinished(server.close);
  const call = (tool, args) => server.call(`bookshelf_${tool}`, args);
  return {
    ...server,
    path,
    call,
    attempt: (tool, args) => server.attempt(`bookshelf_${tool}`, args),
    add: (title, rest) => call('create_book', { title, author: 'Ann Author', ...rest }),
    titles: async (tool, args) => (await call(tool, args)).books.map(({ title }) => title),
  };
}

export function run(path, ...args) {
  return new Promise((resolve) => {
    const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
    execFile(process.execPath, [CLI, ...args], { env: { ...process.env, BOOKSHELF_DB_PATH: path } }, done);
  });
}

export const json = async (path, ...args) => JSON.parse((await run(path, ...args, '--json')).stdout);
