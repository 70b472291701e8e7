import { type OwnersLibrary, openLibrary } from '../library/library.js';
import { databasePath } from '../settings.js';

export async function withLibrary<Result>(work: (library: OwnersLibrary) => Promise<Result>): Promise<Result> {
  const library = await openLibrary(databasePath());
  try {
    return await work(library);
  } finally {
    await library.close();
  }
}
