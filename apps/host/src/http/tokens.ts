import { createHmac, hash, randomBytes } from 'node:crypto';
import { chmodSync, existsSync, linkSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { parseJsonc } from '../config/jsonc.js';
import { readText } from '../config/read-text.js';
import { errorCode, UsageError } from '../errors.js';

/** Who a token stands for. The name is the caller in the audit. */
export interface Principal {
  name: string;
  role: 'client' | 'operator';
}

export interface Tokens {
  find(token: string): Principal | undefined;
  /** A token for the console. It is signed with the operator's, so replacing that ends every session. */
  openSession(): string;
  /** Where the client token is, unless the environment gave it. */
  clientTokenFile: string | undefined;
}

const SESSION_MS = 12 * 3_600_000;
const CONSOLE: Principal = { name: 'console', role: 'operator' };

const token = z.string().regex(/^[!-~]+$/);
const tokensSchema = z.object({ client: token, operator: token });

export function loadTokens(dataDir: string, env: NodeJS.ProcessEnv = process.env): Tokens {
  const file = join(dataDir, 'tokens.json');
  const given = { client: fromEnvironment(env, 'WARY_TOKEN'), operator: fromEnvironment(env, 'WARY_OPERATOR_TOKEN') };
  const stored = given.client && given.operator ? { client: '', operator: '' } : readOrCreate(file);
  const { client = stored.client, operator = stored.operator } = given;
  if (client === operator) throw new UsageError('The client token and the operator token must differ.');

  // Comparing digests means that the time a lookup takes says nothing about a token.
  const principals = new Map<string, Principal>([
    [hash('sha256', client), { name: 'client', role: 'client' }],
    [hash('sha256', operator), { name: 'operator', role: 'operator' }],
  ]);
  const sessionUntil = (time: number): string =>
    `wary_console_${time}_${createHmac('sha256', operator).update(`console ${time}`).digest('base64url')}`;
  function findSession(offered: string): Principal | undefined {
    const until = Number(/^wary_console_(\d+)_/.exec(offered)?.[1]);
    return until > Date.now() && hash('sha256', offered) === hash('sha256', sessionUntil(until)) ? CONSOLE : undefined;
  }
  return {
    find: (offered) => principals.get(hash('sha256', offered)) ?? findSession(offered),
    openSession: () => sessionUntil(Date.now() + SESSION_MS),
    clientTokenFile: env.WARY_TOKEN ? undefined : file,
  };
}

/** The tokens that exist so far, so that they can be kept out of results and calls. */
export function knownTokens(dataDir: string, env: NodeJS.ProcessEnv = process.env): string[] {
  const file = join(dataDir, 'tokens.json');
  const stored = existsSync(file) ? Object.values(readOrCreate(file)) : [];
  return [...stored, env.WARY_TOKEN?.trim() ?? '', env.WARY_OPERATOR_TOKEN?.trim() ?? ''];
}

function fromEnvironment(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = env[name]?.trim();
  if (value && !token.safeParse(value).success) throw new UsageError(`${name} must be ASCII, with no spaces.`);
  return value || undefined;
}

function readOrCreate(file: string): z.infer<typeof tokensSchema> {
  if (!existsSync(file)) create(file);
  chmodSync(file, 0o600);
  const parsed = tokensSchema.safeParse(parseJsonc(readText(file), file));
  if (parsed.success) return parsed.data;
  throw new UsageError(`${file} must hold a "client" and an "operator" token. Delete it to have new ones made.`);
}

/** A link appears whole and never replaces a file, so hosts that start together agree on the tokens. */
function create(file: string): void {
  const generate = (role: string): string => `wary_${role}_${randomBytes(32).toString('base64url')}`;
  const draft = `${file}.${process.pid}`;
  const text = JSON.stringify({ client: generate('client'), operator: generate('operator') }, null, 2);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, `${text}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}
