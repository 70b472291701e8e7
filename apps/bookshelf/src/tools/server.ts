import { dirname, join } from 'node:path';
import { serve } from '@wary-mcp/contract-kit';
import type { Library } from '../library/library.js';
import { databasePath, VERSION } from '../settings.js';
import { createBook, deleteBook, updateBook } from './edit-books.js';
import { explain } from './explain.js';
import { getBook, listBooks, searchBooks } from './find-books.js';
import { addNote, deleteNote, getPrivateNote, updateNote } from './notes.js';
import { restore } from './restore.js';
import { createShelf, deleteShelf, listShelves, updateShelf } from './shelves.js';
import { getStats } from './stats.js';

const tools = [
  ...[listShelves, createShelf, updateShelf, deleteShelf],
  ...[listBooks, searchBooks, getBook, createBook, updateBook, deleteBook, restore],
  ...[addNote, updateNote, deleteNote, getPrivateNote, getStats],
];

export function serveBookshelf(): void {
  const path = databasePath();

  serve<Library>({
    name: 'bookshelf',
    version: VERSION,
    instructions: "The person's own reading list. Search for a book before adding it. Deletes can be undone.",
    tools,
    open: async () => (await import('../library/library.js')).openLibrary(path),
    close: (library) => library.close(),
    explain,
    logDirectory: join(dirname(path), 'logs'),
  });
}
