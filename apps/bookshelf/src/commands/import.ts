import type { ImportOptions } from '@wary-mcp/contract-kit/command';
import { InvalidArgumentError } from 'commander';
import type { ImportChoices, ImportResult } from '../library/import/import-file.js';
import { shelfName } from '../model/inputs.js';
import { databasePath } from '../settings.js';

export function shelf(text: string): string {
  const name = shelfName.safeParse(text);
  if (name.success) return name.data;
  throw new InvalidArgumentError("A shelf's name has 1 to 100 characters.");
}

export async function importFile(file: string, options: ImportOptions & ImportChoices): Promise<ImportResult> {
  return (await import('../library/import/import-file.js')).importFile(databasePath(), file, options);
}
