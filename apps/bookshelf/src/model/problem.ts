import * as z from 'zod';

export const recordKind = z.enum(['book', 'shelf', 'note']);
export type RecordKind = z.infer<typeof recordKind>;

/** Why the library refused. Tools and commands each add their own advice on what to do next. */
export type Problem =
  | { type: 'not_found' | 'in_trash'; kind: RecordKind; id: number }
  | { type: 'name_taken'; id: number; name: string }
  | { type: 'shelf_not_empty'; id: number; books: number }
  | { type: 'stays_private' }
  | { type: 'bad_cursor' }
  | { type: 'contradiction'; detail: string };

/** A request that breaks a rule of the library. Nothing was changed, and the message quotes no note. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(describe(problem));
    this.problem = problem;
  }
}

const KIND_NAMES: Record<RecordKind, string> = { book: 'Book', shelf: 'Shelf', note: 'Note' };

function describe(problem: Problem): string {
  switch (problem.type) {
    case 'not_found':
      return `${KIND_NAMES[problem.kind]} ${problem.id} was not found.`;
    case 'in_trash':
      return `${KIND_NAMES[problem.kind]} ${problem.id} is in the trash.`;
    case 'name_taken':
      return `Shelf ${problem.id} is already named "${problem.name}".`;
    case 'shelf_not_empty':
      return `Shelf ${problem.id} still holds ${problem.books} book(s), so it was not deleted.`;
    case 'stays_private':
      return 'A private note cannot be made public, so nothing was changed.';
    case 'bad_cursor':
      return 'This cursor does not belong to this list.';
    case 'contradiction':
      return `Nothing was saved: ${problem.detail}.`;
  }
}
