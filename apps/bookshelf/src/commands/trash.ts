import { confirm, type Format, report, table } from '@wary-mcp/contract-kit/command';
import type { RecordKind } from '../model/problem.js';
import { withLibrary } from './with-library.js';

export async function listTrash(options: Format): Promise<void> {
  const entries = await withLibrary((library) => library.listTrash());
  const rows = entries.map(({ kind, id, deletedAt, label }) => [kind, id, deletedAt.slice(0, 10), label]);
  report(
    options,
    entries,
    entries.length > 0 ? table([['KIND', 'ID', 'SINCE', 'WHAT'], ...rows]) : 'The trash is empty.',
  );
}

export async function restoreFromTrash(kind: RecordKind, id: number, options: Format): Promise<void> {
  const result = await withLibrary((library) => library.restore(kind, id));
  report(options, result, result.message);
  if (result.restored === 'nothing') process.exitCode = 1;
}

export function purgeTrash(options: Format & { olderThan: number; yes?: true }): Promise<void> {
  // Fixed before asking, so that nothing deleted while the question is open is erased unseen.
  const cutoff = new Date(Date.now() - options.olderThan * 86_400_000).toISOString();
  return withLibrary(async (library) => {
    const count = (await library.listTrash()).filter(({ deletedAt }) => deletedAt <= cutoff).length;
    if (count > 0 && !options.yes) await confirm(`Erase ${count} item(s) for good, with every note on those books?`);
    const purged = await library.purgeTrash(cutoff);
    report(options, purged, `Erased ${purged.books} book(s), ${purged.shelves} shelf(s) and ${purged.notes} note(s).`);
  });
}
