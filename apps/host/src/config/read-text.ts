import { readFileSync, statSync } from 'node:fs';
import { errorCode, UsageError } from '../errors.js';

const MAX_BYTES = 4_194_304;

const PROBLEMS: Record<string, string> = {
  ENOENT: 'does not exist',
  EACCES: 'cannot be read: permission denied',
  EISDIR: 'is a folder, not a file',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text. Save it as UTF-8',
};

/** Reads a small text file that a person wrote. */
export function readText(file: string): string {
  try {
    if (statSync(file).size <= MAX_BYTES) return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const code = errorCode(error) ?? '';
    throw new UsageError(`${file} ${PROBLEMS[code] ?? `cannot be read (${code})`}`, { cause: error });
  }
  throw new UsageError(`${file} is larger than the limit of 4 MB`);
}
