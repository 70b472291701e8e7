export { type Activity, callActivity } from './activity.js';
export { type AuditEntry, appendAudit, newAuditId } from './append.js';
export {
  type Approval,
  type Binding,
  consumeApproval,
  denyApproval,
  expireApprovals,
  findApproval,
  grantApproval,
  isAnyOverdue,
  liveApprovals,
  requestApproval,
  revokeApprovals,
} from './approvals.js';
export {
  attachApprover,
  decideCall,
  type PendingCall,
  pendingCallIds,
  pendingCalls,
  revokeCalls,
  type Verdict,
} from './call-approvals.js';
export { type AuditedCall, type CallFilter, listCalls } from './calls.js';
export { type AuditedEvent, listEvents } from './events.js';
export { clearFlowMarks } from './flow.js';
export { durably } from './locks.js';
export { ledgerMigrations } from './migrations.js';
export { type PruneReport, pruneAudit } from './prune.js';
export { type Ledger, type LedgerTables, ledgerOf } from './tables.js';
export { type AuditVerdict, verifyAudit } from './verify.js';
