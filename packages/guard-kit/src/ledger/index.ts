export { type AuditedCall, type CallFilter, listCalls } from './calls.js';
export { type AuditEntry, appendAudit } from './chain.js';
export { ledgerMigrations } from './migrations.js';
export { type PruneReport, pruneAudit } from './prune.js';
export type { Ledger, LedgerTables } from './tables.js';
export { type AuditVerdict, verifyAudit } from './verify.js';
