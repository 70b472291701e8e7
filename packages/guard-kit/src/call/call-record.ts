import type { JsonObject } from '../json.js';
import type { AttemptDetail, OutcomeDetail } from '../ledger/calls.js';
import { newAuditId } from '../ledger/chain.js';
import type { Append } from '../ledger/group-commit.js';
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

/** The two audit rows of one call. Only the names of its arguments get in. */
export class CallRecord {
  readonly #id = newAuditId();
  readonly #startedAt = performance.now();
  readonly #request: CallRequest;
  readonly #source: Partial<Source>;
  readonly #audit: { append: Append; warn: Warn };
  #attempt: Promise<boolean> | undefined;

  constructor(request: CallRequest, source: Partial<Source>, audit: { append: Append; warn: Warn }) {
    this.#request = request;
    this.#source = source;
    this.#audit = audit;
  }

  /** Resolves to whether the attempt is committed. Until it is, the call must not be sent. */
  begin(): Promise<boolean> {
    this.#attempt ??= this.#write('attempt', '', {
      tool: this.#source.tool ?? null,
      argumentNames: Object.keys(this.#request.args)
        .slice(0, MAX_ARGUMENT_NAMES)
        .map((name) => label(name, MAX_ARGUMENT_NAME_CHARS)),
    });
    return this.#attempt;
  }

  async finish(answer: Answer): Promise<CallResult> {
    const { outcome, chars, truncated, flags } = answer;
    const durationMs = this.#elapsedMs();
    if (await this.begin()) await this.#write('outcome', outcome, { durationMs, chars, truncated, flags });
    return Object.assign(answer, { id: this.#id, durationMs });
  }

  async cancel(): Promise<void> {
    const detail = { durationMs: this.#elapsedMs(), chars: 0, truncated: false, flags: [] };
    if (await this.begin()) await this.#write('outcome', 'cancelled', detail);
  }

  async #write(event: 'attempt' | 'outcome', outcome: string, detail: AttemptDetail | OutcomeDetail): Promise<boolean> {
    const subject = label(this.#request.name);
    const scope = this.#source.server ?? '';
    try {
      await this.#audit.append({ id: this.#id, event, actor: this.#request.caller, scope, subject, outcome, detail });
      return true;
    } catch (error) {
      this.#audit.warn({
        event: 'audit_failed',
        message: `The ${event} of ${subject} was not audited: ${messageOf(error)}`,
      });
      return false;
    }
  }

  #elapsedMs(): number {
    return Math.round((performance.now() - this.#startedAt) * 10) / 10;
  }
}
