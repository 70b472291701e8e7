import * as z from 'zod';
import { status } from './book.js';

const amounts = { books: z.number(), pages: z.number() };

/** Figures about the library. Nothing private is counted. */
export const stats = z.object({
  books: z.number(),
  byStatus: z.record(status, z.number()),
  highlights: z.number(),
  byYear: z.array(z.object({ year: z.number(), ...amounts })),
  byMonth: z.array(z.object({ month: z.string(), ...amounts })),
  undatedFinishes: z.number(),
  ratings: z.array(z.object({ rating: z.number(), books: z.number() })),
  averageRating: z.number().optional(),
  topAuthors: z.array(z.object({ author: z.string(), books: z.number() })),
});
export type Stats = z.infer<typeof stats>;

export function statsText(figures: Stats, year?: number): string {
  const list = <Item>(heading: string, items: Item[], say: (item: Item) => string): string[] =>
    items.length > 0 ? [`${heading}: ${items.map(say).join('; ')}.`] : [];
  const amount = ({ books, pages }: { books: number; pages: number }): string => `${books} (${pages} pages)`;
  const scope = year === undefined ? '' : ` among books finished in ${year}`;
  return [
    `Books: ${figures.books}. Highlights: ${figures.highlights}.`,
    ...list('By status', Object.entries(figures.byStatus), ([name, books]) => `${name} ${books}`),
    ...list('Finished by year', figures.byYear, (row) => `${row.year}: ${amount(row)}`),
    ...list('Finished by month', figures.byMonth, (row) => `${row.month}: ${amount(row)}`),
    ...(year !== undefined && figures.byYear.length === 0 ? [`Nothing was finished in ${year}.`] : []),
    `Finished with no date: ${figures.undatedFinishes}.`,
    ...list(
      `Ratings${scope}, average ${figures.averageRating}`,
      figures.ratings,
      (row) => `${row.rating} stars: ${row.books}`,
    ),
    ...list(`Top authors${scope}`, figures.topAuthors, (row) => `${row.author}: ${row.books}`),
  ].join('\n');
}
