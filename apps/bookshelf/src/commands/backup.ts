import { type Format, report } from '@wary-mcp/contract-kit/command';
import { backUpLibrary, latestBackup, restoreLibrary } from '../library/library.js';
import { databasePath } from '../settings.js';

export async function backup(file: string | undefined, options: Format & { restore?: true }): Promise<void> {
  const path = databasePath();
  if (!options.restore) {
    const copy = backUpLibrary(path, file);
    return report(options, { backup: copy }, `Backed up to ${copy}. It includes the private notes.`);
  }
  const source = file ?? latestBackup(path);
  if (!source) throw new Error(`There is no backup beside ${path}. Name the file to restore.`);
  const replaced = await restoreLibrary(path, source);
  report(
    options,
    { restored: source, replaced },
    `Restored ${source}.${replaced ? `\nThe library as it was is in ${replaced}.` : ''}`,
  );
}
