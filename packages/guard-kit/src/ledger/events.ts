import type { AuditEntry } from './append.js';
import type { Ledger } from './tables.js';

export interface AuditedEvent extends AuditEntry {
  seq: number;
  at: string;
}

/** Lists the audit's rows as they are, newest first. */
export async function listEvents(
  db: Ledger,
  { subject, limit = 50 }: { subject?: string; limit?: number } = {},
): Promise<AuditedEvent[]> {
  const newest = db
    .selectFrom('audit')
    .select(['seq', 'at', 'id', 'event', 'actor', 'scope', 'subject', 'outcome', 'detail'])
    .orderBy('position', 'desc')
    .limit(limit);
  const rows = await (subject === undefined ? newest : newest.where('subject', '=', subject)).execute();
  return rows.map((row) => ({ ...row, seq: Number(row.seq), detail: JSON.parse(row.detail) }));
}
