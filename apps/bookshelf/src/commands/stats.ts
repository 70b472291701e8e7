import { type Format, report } from '@wary-mcp/contract-kit/command';
import { statsText } from '../model/stats.js';
import { withLibrary } from './with-library.js';

export function stats(options: Format & { year?: number }): Promise<void> {
  return withLibrary(async (library) => {
    const figures = await library.getStats(options.year);
    const privateNotes = await library.countPrivateNotes();
    report(
      options,
      { ...figures, privateNotes },
      `${statsText(figures, options.year)}\nPrivate notes: ${privateNotes}.`,
    );
  });
}
