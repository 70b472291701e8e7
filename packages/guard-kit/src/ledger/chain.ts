import { hash, randomBytes } from 'node:crypto';
import type { AuditRow, Chain, Ledger } from './tables.js';

/** One fact for the audit: who did what to which thing. It must hold no argument values. */
export interface AuditEntry {
  id: string;
  event: string;
  actor: string;
  scope: string;
  subject: string;
  outcome: string;
  detail: object;
}

type Link = Omit<AuditRow, 'position' | 'hash'>;

/** Processes that share a SQLite file take turns at its write lock anyway, so they share one chain. */
const SHARED_CHAIN = 'main';
const ROWS_PER_INSERT = 64;
export const GENESIS_HASH = '0'.repeat(64);

const processMark = randomBytes(4).toString('hex');
let idsIssued = 0;

/** Ids sort by time, so the index on them grows at one end however large the audit gets. */
export function newAuditId(): string {
  return `${Date.now().toString(36)}-${processMark}-${(idsIssued++).toString(36)}`;
}

export function hashLink(previousHash: string, link: Link): string {
  const { chain, seq, at, id, event, actor, scope, subject, outcome, detail } = link;
  return hash(
    'sha256',
    JSON.stringify([previousHash, chain, seq, at, id, event, actor, scope, subject, outcome, detail]),
  );
}

/** Appends to the hash chain. `trx` must be a transaction that holds the write lock. */
export async function appendAudit(trx: Ledger, entries: readonly AuditEntry[]): Promise<void> {
  const { chain, head_seq, head_hash } = await openChain(trx);
  const at = new Date().toISOString();
  let seq = head_seq;
  let previousHash = head_hash;

  const rows = entries.map((entry) => {
    // A lone surrogate would not read back as it was hashed.
    const row = {
      chain,
      seq: ++seq,
      at,
      id: entry.id,
      event: entry.event,
      actor: entry.actor.toWellFormed(),
      scope: entry.scope.toWellFormed(),
      subject: entry.subject.toWellFormed(),
      outcome: entry.outcome,
      detail: JSON.stringify(entry.detail),
      hash: '',
    };
    row.hash = previousHash = hashLink(previousHash, row);
    return row;
  });
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await trx
      .insertInto('audit')
      .values(rows.slice(start, start + ROWS_PER_INSERT))
      .execute();
  }
  await trx
    .updateTable('audit_chains')
    .set({ head_seq: seq, head_hash: previousHash })
    .where('chain', '=', chain)
    .execute();
}

async function openChain(trx: Ledger): Promise<Chain> {
  const existing = await trx
    .selectFrom('audit_chains')
    .selectAll()
    .where('chain', '=', SHARED_CHAIN)
    .executeTakeFirst();
  if (existing) return existing;
  const chain = { chain: SHARED_CHAIN, head_seq: 0, head_hash: GENESIS_HASH, base_seq: 0, base_hash: GENESIS_HASH };
  await trx.insertInto('audit_chains').values(chain).execute();
  return chain;
}
