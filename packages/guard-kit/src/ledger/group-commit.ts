import { setImmediate as nextTurn } from 'node:timers/promises';
import { type AuditEntry, auditWriter } from './chain.js';
import type { Ledger } from './tables.js';

/** Resolves when the entry is committed. */
export type Append = (entry: AuditEntry) => Promise<void>;

/** Everything appended in one turn of the event loop shares a transaction, which is most of an append's cost. */
export function groupCommits(db: Ledger): Append {
  const write = auditWriter(db);
  let open: { entries: AuditEntry[]; committed: Promise<void> } | undefined;

  async function commit(entries: AuditEntry[]): Promise<void> {
    await nextTurn();
    open = undefined;
    await db.transaction().execute((trx) => write(trx, entries));
  }

  return (entry) => {
    if (!open) {
      const entries: AuditEntry[] = [];
      open = { entries, committed: commit(entries) };
    }
    open.entries.push(entry);
    return open.committed;
  };
}
