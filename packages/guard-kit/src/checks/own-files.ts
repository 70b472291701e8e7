import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, isAbsolute, resolve } from 'node:path';
import { unescape as unescapePercents } from 'node:querystring';
import { stringsIn } from '../json.js';
import type { Target } from '../policy.js';

const MAX_WORDS = 1000;

/** Many file systems ignore letter case and take either slash. */
const plain = (path: string): string => path.replaceAll('\\', '/').toLowerCase();

/** Notices arguments that name the host's own files. It is a best effort: it cannot see a link, a glob or a parent folder. */
export class OwnFiles {
  readonly #paths: string[];
  readonly #names: string[];

  constructor(paths: readonly string[]) {
    const spellings = paths.flatMap((path) => [resolve(path), ...(existsSync(path) ? [realpathSync(path)] : [])]);
    this.#paths = [...new Set(spellings.map(plain))];
    this.#names = [...new Set(spellings.map((path) => plain(basename(path))))];
  }

  /** `json` is `args` as text, which the caller has already. */
  areNamedIn(args: object, json: string, target: Target): boolean {
    const mentions = (text: string): boolean => this.#names.some((name) => text.includes(name));
    if (!mentions(json.toLowerCase()) && !json.includes('%')) return false;
    // A relative path counts from the server's working folder, or from a folder that it was given.
    const folders =
      'command' in target
        ? [target.cwd ?? '.', ...(target.args ?? []).filter(isAbsolute).map((arg) => resolve(arg))]
        : [];

    return stringsIn(args).some((value) => {
      const text = plain(value.includes('file:') ? unescapePercents(value) : value).replace(/~(?=\/)|\$home\b/g, () =>
        plain(homedir()),
      );
      if (!mentions(text)) return false;
      const words = [text.trim(), ...text.split(/[\s"'`=,;<>|()]+/)].filter(
        (word) => word.length < 4096 && word.split('/').some((segment) => this.#names.includes(segment)),
      );
      const candidates = words.slice(0, MAX_WORDS).flatMap((word) => {
        const path = word.replace(/^file:\/*(?=\/)/, '');
        if (isAbsolute(path)) return resolve(path);
        // A bare word such as "data" is more often a word than a folder.
        return /[./]/.test(path) ? folders.map((folder) => resolve(folder, path)) : [];
      });
      return [text, ...candidates.map(plain)].some((candidate) =>
        this.#paths.some((path) => holdsPath(candidate, path)),
      );
    });
  }
}

function holdsPath(text: string, path: string): boolean {
  return text
    .split(path)
    .slice(1)
    .some((rest) => !/^\.?[\w-]/.test(rest));
}
