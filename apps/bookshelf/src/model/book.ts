import * as z from 'zod';

export const status = z.enum(['not_started', 'reading', 'paused', 'finished', 'abandoned']);
export type Status = z.infer<typeof status>;

/** One time through a book. Its dates are calendar days, and either may be unknown. */
export const read = z.object({
  startedOn: z.string().optional(),
  finishedOn: z.string().optional(),
  outcome: z.enum(['reading', 'finished', 'abandoned']),
});
export type Read = z.infer<typeof read>;

/** A book as anyone may see it. It has no field that could hold a private note, or show that there is one. */
export const book = z.object({
  id: z.number(),
  title: z.string(),
  author: z.string(),
  otherAuthors: z.array(z.string()),
  shelfId: z.number(),
  shelf: z.string(),
  status,
  addedAt: z.string(),
  year: z.number().optional(),
  series: z.string().optional(),
  seriesNumber: z.number().optional(),
  isbn: z.string().optional(),
  pages: z.number().optional(),
  progress: z.number().optional(),
  rating: z.number().optional(),
  review: z.string().optional(),
  tags: z.array(z.string()),
  reads: z.array(read),
});
export type Book = z.infer<typeof book>;

/** What is stored of a book, apart from the names that belong to other records. */
export type BookFields = Omit<Book, 'id' | 'shelf'>;

export const listedBook = book.omit({ review: true });
export type ListedBook = z.infer<typeof listedBook>;

export const sortField = z.enum(['added', 'title', 'author', 'rating', 'year', 'finished']);
export type SortField = z.infer<typeof sortField>;

export interface BookFilter {
  shelfId?: number;
  status?: Status;
  tag?: string;
  author?: string;
  minRating?: number;
  maxRating?: number;
  yearRead?: number;
  trash?: boolean;
}
