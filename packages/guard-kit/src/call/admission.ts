import { hash } from 'node:crypto';
import { canonicalJson } from '@wary-mcp/contract-kit/definition';
import type { CatalogueEntry } from '../catalogue/catalogue.js';
import { type Binding, consumeApproval, liveApprovals, requestApproval } from '../ledger/approvals.js';
import { CALL_ACTION, durably } from '../ledger/call-approvals.js';
import { flowMark, setFlowMark } from '../ledger/flow.js';
import type { Ledger } from '../ledger/tables.js';
import type { ResolvedServer, Timing } from '../policy.js';
import type { CallRecord, CallRequest } from './call-record.js';

export type Admission =
  | { kind: 'admitted' | 'unrecorded' | 'denied' | 'too_many' | 'too_large' }
  | { kind: 'pending'; id: string; reason: string };

export interface Applicant {
  call: CallRequest & { conversation?: string };
  server: ResolvedServer;
  entry: CatalogueEntry;
  record: CallRecord;
}

const MAX_PENDING_EACH = 50;
const MAX_ARGUMENT_CHARS = 1_000_000;
/** However short a grant's life is set, a person gets this long to notice the request. */
const MIN_REQUEST_MS = 900_000;

/** Spends an approval if one is needed, sets the flow mark and records the attempt: all of them, or none. */
export async function admit(db: Ledger, timing: Timing, applicant: Applicant): Promise<Admission> {
  const { server, entry, record } = applicant;
  const asks = server.ask.has(entry.name);
  if (!asks && !server.private.has(entry.name) && !server.sends.has(entry.name))
    return { kind: (await record.begin()) ? 'admitted' : 'unrecorded' };

  try {
    // Only a call that turns out to need an approval pays for syncing the disk.
    const plain = asks ? undefined : await db.transaction().execute((trx) => decide(trx, timing, applicant, false));
    const admission = plain ??
      (await durably(db, (trx) => decide(trx, timing, applicant, true))) ?? { kind: 'unrecorded' };
    if (admission.kind === 'admitted') record.markBegun();
    return admission;
  } catch (error) {
    record.reportFailure('attempt', error);
    return { kind: 'unrecorded' };
  }
}

async function decide(
  trx: Ledger,
  timing: Timing,
  applicant: Applicant,
  isDurable: boolean,
): Promise<Admission | undefined> {
  const { call, server, entry, record } = applicant;
  const reader = { caller: call.caller, conversation: call.conversation ?? '' };
  const read = server.sends.has(entry.name) ? await flowMark(trx, reader) : undefined;
  const reason = read
    ? `read ${read}, now calling ${call.name}`
    : server.ask.has(entry.name) && `the policy lists ${call.name} under "ask"`;
  if (reason) {
    if (!isDurable) return undefined;
    const refusal = await spendOrRequest(trx, timing, applicant, reason, read !== undefined);
    if (refusal) return refusal;
  }
  if (server.private.has(entry.name)) await setFlowMark(trx, reader, call.name, timing.flowTtlMs);
  await record.beginIn(trx);
  return { kind: 'admitted' };
}

async function spendOrRequest(
  trx: Ledger,
  timing: Timing,
  { call, server, entry }: Applicant,
  reason: string,
  isFlow: boolean,
): Promise<Admission | undefined> {
  const args = canonicalJson(call.args);
  if (args.length > MAX_ARGUMENT_CHARS) return { kind: 'too_large' };
  // If any of these changes, the person agreed to something else.
  const digest = hash('sha256', JSON.stringify([call.caller, server.policyDigest, entry.fingerprint, isFlow, args]));
  const binding: Binding = { action: CALL_ACTION, subject: call.name, digest };

  const live = await liveApprovals(trx, binding);
  if (live.some(({ state }) => state === 'denied')) return { kind: 'denied' };
  for (const { id, state } of live) {
    if (state === 'requested') return { kind: 'pending', id, reason };
    if (await consumeApproval(trx, id, binding, call.caller)) return undefined;
  }

  const waiting = await liveApprovals(trx, { action: CALL_ACTION, state: 'requested', actor: call.caller });
  const expiresAt = new Date(Date.now() + Math.max(timing.ttlMs, timing.waitMs, MIN_REQUEST_MS)).toISOString();
  const request =
    waiting.length < MAX_PENDING_EACH
      ? await requestApproval(trx, binding, { actor: call.caller, expiresAt })
      : undefined;
  if (!request) return { kind: 'too_many' };
  await trx
    .insertInto('requested_calls')
    .values({ id: request.id, server: server.name, tool: entry.name, reason, arguments: args, ttl_ms: timing.ttlMs })
    .execute();
  return { kind: 'pending', id: request.id, reason };
}
