import * as z from 'zod';
import { UsageError } from '../errors.js';

const UNIT_MS = { h: 3_600_000, d: 86_400_000 };
const moment = z.union([z.iso.date(), z.iso.datetime({ offset: true })]);

/** Reads `--before`. It decides what is deleted, so any spelling that could mean two things is refused. */
export function parseCutoff(text: string): Date {
  const age = /^(\d{1,5})([hd])$/.exec(text.toLowerCase());
  if (age) return new Date(Date.now() - Number(age[1]) * UNIT_MS[age[2] as keyof typeof UNIT_MS]);
  if (moment.safeParse(text).success) return new Date(text);
  throw new UsageError(
    `--before "${text}" is not a UTC day (2027-01-31), a time (2027-01-31T12:00:00Z) or an age (90d, 12h).`,
  );
}
