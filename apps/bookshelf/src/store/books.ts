import type { Book, BookFields } from '../model/book.js';
import { toIsbn13 } from '../model/isbn.js';
import { nameKey } from '../model/words.js';
import { finishDays, selectBooks, toBook, toRow } from './book-rows.js';
import { authorKey, titleKey } from './keys.js';
import type { Store } from './tables.js';

export async function findBook(db: Store, id: number): Promise<{ book: Book; isTrashed: boolean } | undefined> {
  const row = await selectBooks(db).where('id', '=', id).executeTakeFirst();
  return row && { book: toBook(row), isTrashed: row.deleted_at !== null };
}

export async function insertBook(db: Store, book: BookFields): Promise<number> {
  const { insertId } = await db.insertInto('books').values(toRow(book)).executeTakeFirstOrThrow();
  await insertTagsAndFinishes(db, Number(insertId), book);
  return Number(insertId);
}

export async function saveBook(db: Store, book: Book): Promise<void> {
  await db.updateTable('books').set(toRow(book)).where('id', '=', book.id).execute();
  await db.deleteFrom('book_tags').where('book_id', '=', book.id).execute();
  await db.deleteFrom('finishes').where('book_id', '=', book.id).execute();
  await insertTagsAndFinishes(db, book.id, book);
}

export async function setBookTrashed(db: Store, id: number, at: string | null): Promise<void> {
  await db.updateTable('books').set({ deleted_at: at }).where('id', '=', id).execute();
}

const MAX_LOOKALIKES = 5;

/** Books with the same ISBN, or with the same surname and the same title, give or take a subtitle. */
export async function findLookalikes(db: Store, { title, author, isbn = '' }: BookFields): Promise<Book[]> {
  const mainTitle = (text: string): string => titleKey(text.split(/:| \(| [-–—] /)[0] || text);
  const stem = mainTitle(title);
  const [surname] = authorKey(author).split(' ');
  const isbnKey = toIsbn13(isbn);
  const live = selectBooks(db).where('deleted_at', 'is', null);

  const sameIsbn = isbnKey ? await live.where('isbn_key', '=', isbnKey).limit(MAX_LOOKALIKES).execute() : [];
  // "!" is the character after the space, so this range is the stem and whatever follows it as a new word.
  const sameStart = await live
    .where('title_key', '>=', stem)
    .where('title_key', '<', `${stem}!`)
    .orderBy('title_key')
    .limit(50)
    .execute();
  const sameWork = sameStart.filter(
    (row) =>
      row.author_key.split(' ')[0] === surname &&
      ([stem, titleKey(title)].includes(row.title_key) || titleKey(title) === mainTitle(row.title)),
  );
  const distinct = new Map([...sameIsbn, ...sameWork].map((row) => [row.id, row]));
  return [...distinct.values()].slice(0, MAX_LOOKALIKES).map(toBook);
}

async function insertTagsAndFinishes(db: Store, book_id: number, book: BookFields): Promise<void> {
  const tags = book.tags.map((tag) => ({ book_id, tag, tag_key: nameKey(tag) }));
  const finishes = finishDays(book).map((day) => ({ book_id, day }));
  if (tags.length > 0) await db.insertInto('book_tags').values(tags).execute();
  if (finishes.length > 0) await db.insertInto('finishes').values(finishes).execute();
}
