import type { Secrets } from '../checks/secrets.js';
import type { JsonObject } from '../json.js';
import type { AttemptDetail, OutcomeDetail } from '../ledger/calls.js';
import { type AuditEntry, appendAudit, newAuditId } from '../ledger/chain.js';
import type { Append } from '../ledger/group-commit.js';
import type { Ledger } from '../ledger/tables.js';
import type { Source } from '../text/fence.js';
import { label } from '../text/printable.js';
import { messageOf, type Warn } from '../warning.js';
import type { Answer, CallResult } from './outcome.js';

const MAX_ARGUMENT_NAMES = 64;
const MAX_ARGUMENT_NAME_CHARS = 64;

export interface CallRequest {
  name: string;
  args: JsonObject;
  caller: string;
}

interface Audit {
  append: Append;
  warn: Warn;
  secrets: Secrets;
}

/** The two audit rows of one call. Only the names of its arguments get in. */
export class CallRecord {
  readonly #id = newAuditId();
  readonly #startedAt = performance.now();
  readonly #request: CallRequest;
  readonly #subject: string;
  readonly #source: Partial<Source>;
  readonly #audit: Audit;
  #begun: Promise<boolean> | undefined;

  constructor(request: CallRequest, source: Partial<Source>, audit: Audit) {
    this.#request = request;
    this.#subject = label(audit.secrets.mask(request.name));
    this.#source = source;
    this.#audit = audit;
  }

  /** Resolves to whether the attempt is committed. Until it is, the call must not be sent. */
  begin(): Promise<boolean> {
    this.#begun ??= this.#write(this.#attempt());
    return this.#begun;
  }

  /** Writes the attempt in a transaction of the caller's, who calls `markBegun` once that has committed. */
  beginIn(trx: Ledger): Promise<void> {
    return appendAudit(trx, [this.#attempt()]);
  }

  markBegun(): void {
    this.#begun = Promise.resolve(true);
  }

  async finish(answer: Answer): Promise<CallResult> {
    const { outcome, chars, truncated, flags } = answer;
    const durationMs = this.#elapsedMs();
    if (await this.begin()) await this.#write(this.#entry('outcome', outcome, { durationMs, chars, truncated, flags }));
    return Object.assign(answer, { id: this.#id, durationMs });
  }

  async cancel(): Promise<void> {
    const detail = { durationMs: this.#elapsedMs(), chars: 0, truncated: false, flags: [] };
    if (await this.begin()) await this.#write(this.#entry('outcome', 'cancelled', detail));
  }

  reportFailure(event: string, error: unknown): void {
    this.#audit.warn({
      event: 'audit_failed',
      message: `The ${event} of ${this.#subject} was not audited: ${messageOf(error)}`,
    });
  }

  #attempt(): AuditEntry {
    const names = Object.keys(this.#request.args).slice(0, MAX_ARGUMENT_NAMES);
    const argumentNames = names.map((name) => label(this.#audit.secrets.mask(name), MAX_ARGUMENT_NAME_CHARS));
    return this.#entry('attempt', '', { tool: this.#source.tool ?? null, argumentNames });
  }

  #entry(event: 'attempt' | 'outcome', outcome: string, detail: AttemptDetail | OutcomeDetail): AuditEntry {
    return {
      id: this.#id,
      event,
      actor: this.#request.caller,
      scope: this.#source.server ?? '',
      subject: this.#subject,
      outcome,
      detail,
    };
  }

  async #write(entry: AuditEntry): Promise<boolean> {
    try {
      await this.#audit.append(entry);
      return true;
    } catch (error) {
      this.reportFailure(entry.event, error);
      return false;
    }
  }

  #elapsedMs(): number {
    return Math.round((performance.now() - this.#startedAt) * 10) / 10;
  }
}
