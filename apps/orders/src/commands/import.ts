import type { ImportOptions } from '@wary-mcp/contract-kit/command';
import { InvalidArgumentError } from 'commander';
import { FIELDS, type OrderHints } from '../model/import.js';
import { status } from '../model/order.js';
import { readPlaces } from '../settings.js';
import type { ImportResult } from '../shop/import/import-file.js';

export function mapping(text: string, earlier: OrderHints['map']): OrderHints['map'] {
  const [, name = '', column] = /^([^=]+)=(.*\S.*)$/.exec(text) ?? [];
  const field = FIELDS.find((each) => each === name.trim().toLowerCase());
  if (field) return { ...earlier, [field]: column };
  throw new InvalidArgumentError(`Write it as in id="Order No". The fields are ${FIELDS.join(', ')}.`);
}

export function meaning(text: string, earlier: OrderHints['status'] = []): OrderHints['status'] {
  const [, words, ours] = /^(.*\S.*)=\s*(\w+)\s*$/.exec(text) ?? [];
  const parsed = status.safeParse(ours?.toLowerCase());
  if (words && parsed.success) return [...earlier, [words, parsed.data]];
  throw new InvalidArgumentError(`Write it as in "Ready to pack=pending". Ours are ${status.options.join(', ')}.`);
}

export function currency(text: string): string {
  if (/^[a-z]{3}$/i.test(text)) return text.toUpperCase();
  throw new InvalidArgumentError('A currency is three letters, such as EUR.');
}

export async function importFile(file: string, options: ImportOptions & OrderHints): Promise<ImportResult> {
  return (await import('../shop/import/import-file.js')).importFile(readPlaces().database, file, options);
}
