import { nameOf } from '@wary-mcp/sqlite-store/csv';
import type { Status } from '../../model/book.js';

const WORDS: Record<Status, string> = {
  not_started: 'not started, to read, want to read, unread, not read, planned, plan to read, for later, tbr, wishlist',
  reading: 'reading, currently reading, now reading, in progress, started, rereading',
  paused: 'paused, on hold, on pause, hiatus, on hiatus, finish later',
  finished: 'finished, read, done, complete, completed, have read, read but unowned',
  abandoned:
    "abandoned, did not finish, didn't finish, dnf, dnfed, won't finish, will not finish, couldn't finish, could not " +
    "finish, can't finish, never finished, unfinished, dropped, gave up, gave up on, given up, quit, stopped, stopped reading",
};

const STATUSES = new Map(
  Object.entries(WORDS).flatMap(([status, words]) => words.split(', ').map((word) => [nameOf(word), status as Status])),
);

/** The status that a shelf's name plainly means, if it does. */
export const statusNamed = (name: string): Status | undefined => STATUSES.get(nameOf(name));

export const isYes = (cell: string | undefined): boolean =>
  /^\s*(yes|y|true|1|x|✓|✔|read|ja|oui|s[ií]|wahr|vrai)\s*$/i.test(cell ?? '');
