import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Ledger } from './tables.js';

const WINDOW_ROWS = 20_000;

/** The positions of the audit's first and last rows. */
export async function positionsOf(db: Ledger): Promise<[number, number]> {
  const end = db.selectFrom('audit').select('position').limit(1);
  const ends = db.selectNoFrom([end.orderBy('position').as('first'), end.orderBy('position', 'desc').as('last')]);
  const { first, last } = await ends.executeTakeFirstOrThrow();
  return [Number(first ?? 1), Number(last ?? 0)];
}

/**
 * Ranges of positions, newest first. The audit has no index for filters, since every call would pay for it, and one query
 * over millions of rows would keep a server from its calls.
 */
export async function* windowsOf(first: number, last: number): AsyncGenerator<[number, number]> {
  for (let to = last; to >= first; to -= WINDOW_ROWS) {
    yield [Math.max(first, to - WINDOW_ROWS + 1), to];
    await nextTurn();
  }
}
