import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { unescape as unescapePercents } from 'node:querystring';
import type { Target } from '../policy.js';

/** Shorter values, such as that of MAX_TOKENS, turn up in ordinary text. */
const MIN_CHARS = 12;
const SECRET_NAME =
  /key|token|secret|passw|passphrase|credential|authorization|cookie|(?:^|[^a-z])(?:pass|pwd|pat|auth|dsn|jwt|bearer|sig|signature)$/i;
const MASK = '[secret]';

/** Whether a variable, a header or a flag of this name holds a secret. */
export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** The values that the host must neither show nor let a call carry. Only exact values match. */
export class Secrets {
  #forms: string[] = [];

  constructor(values: readonly string[]) {
    for (const value of values) this.add(value);
  }

  add(secret: string): void {
    if (secret.length < MIN_CHARS || this.#forms.includes(secret)) return;
    const value = secret.toWellFormed();
    // As it would stand in text, in JSON and in a URL. Longest first, since one secret may hold another.
    const forms = [...this.#forms, value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value)];
    this.#forms = [...new Set(forms)].sort((one, other) => other.length - one.length);
  }

  areIn(text: string): boolean {
    return text.length >= MIN_CHARS && this.#forms.some((form) => text.includes(form));
  }

  readonly mask = (text: string): string =>
    this.areIn(text) ? this.#forms.reduce((masked, form) => masked.replaceAll(form, MASK), text) : text;
}

/** `given`, and the secrets of every server, since one server's must not reach another either. */
export function secretsFor(servers: readonly { target: Target }[], given: readonly string[] = []): Secrets {
  return new Secrets([...given, ...servers.flatMap(({ target }) => secretsOf(target))]);
}

/** The secrets in how a server is reached: passwords in URLs, and values whose name says that they are one. */
export function secretsOf(target: Target): string[] {
  if ('url' in target)
    return [['', target.url], ...Object.entries(target.headers ?? {})].flatMap(([name = '', value = '']) =>
      secretsIn(name, value),
    );
  if (!('command' in target)) return [];
  const { args = [], env = {}, cwd } = target;
  const flags = args.map((arg, at): [string, string] => {
    // "--token=X", "TOKEN=X" and "Authorization: X" name themselves. In "--token X" the flag before does.
    const [, name, value] = /^([\w.-]+)(?:=|:(?!\/\/))\s*(.+)$/s.exec(arg) ?? [];
    const flag = /^-[\w-]+$/.test(args[at - 1] ?? '') && !arg.startsWith('--') ? (args[at - 1] ?? '') : '';
    return name && value && !isSecretName(flag) ? [name, value] : [flag, arg];
  });
  return [...Object.entries(env), ...flags].flatMap(([name, value]) => secretsIn(name, value, cwd));
}

function secretsIn(name: string, value: string, cwd = '.'): string[] {
  if (/^[\w+.-]+:\/\//.test(value) && URL.canParse(value)) {
    const { password, searchParams } = new URL(value);
    const inQuery = [...searchParams].flatMap(([key, each]) => (isSecretName(key) ? each : []));
    // A webhook's address can itself be the secret, but TOKEN_URL only says where tokens come from.
    const isSecretItself = isSecretName(name) && !/(url|uri|endpoint)$/i.test(name) && !value.startsWith('file:');
    return [password, unescapePercents(password), ...inQuery, ...(isSecretItself ? [value] : [])];
  }
  return isSecretName(name) && !isPath(value, cwd) ? [value.trim().replace(/^(Bearer|Basic|Token)\s+/i, '')] : [];
}

function isPath(value: string, cwd: string): boolean {
  // A base64 key can begin with a slash too.
  const looksRandom = /^[A-Za-z\d+/=]+$/.test(value) && [/[a-z]/, /[A-Z]/, /\d/].every((kind) => kind.test(value));
  const looksLikePath = /^(\.{0,2}|~|[a-z]:)[\\/]/i.test(value) || /[\\/].*\.[a-z]{2,4}$/.test(value);
  return (looksLikePath && !looksRandom) || existsSync(resolve(cwd, value));
}
