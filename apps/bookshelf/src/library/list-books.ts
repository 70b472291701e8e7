import * as z from 'zod';
import type { Book, BookFilter } from '../model/book.js';
import type { Page, PageRequest } from '../model/page.js';
import { countBooks, listBookRows, type Ordering } from '../store/book-list.js';
import type { Store } from '../store/tables.js';
import { decodeCursor, encodeCursor } from './cursor.js';
import { anyShelf } from './shelves.js';

const position = z.tuple([z.union([z.string(), z.number()]), z.int()]);

/** The cursor is the last book's place in the order, so adding or deleting books never repeats or skips another. */
export async function listBooks(db: Store, query: BookFilter & Partial<Ordering> & PageRequest): Promise<Page<Book>> {
  const { sort = 'added', limit, cursor, shelfId } = query;
  const order = query.order ?? (sort === 'title' || sort === 'author' ? 'asc' : 'desc');
  const list = `${sort} ${order}`;
  if (shelfId !== undefined) await anyShelf(db, shelfId);

  const rows = await listBookRows(
    db,
    query,
    { sort, order },
    { limit: limit + 1, after: decodeCursor(list, cursor, position) },
  );
  return {
    items: rows.slice(0, limit).map(({ book }) => book),
    total: await countBooks(db, query),
    cursorAfter: (count) => (count < rows.length ? encodeCursor(list, rows[count - 1]?.position) : undefined),
  };
}
