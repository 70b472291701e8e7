import type { CallReport, Guard, ServerSummary } from '@wary-mcp/guard-kit';
import { type Ledger, pendingCallIds } from '@wary-mcp/guard-kit/ledger';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';

const STATES: ServerSummary['state'][] = ['disabled', 'stopped', 'starting', 'ready', 'unavailable'];
const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** No label takes its value from a caller or a server, so neither can make the series grow. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #in = { registers: [this.#registry] };
  readonly contentType: string = this.#registry.contentType;

  readonly #calls = new Counter({
    name: 'wary_calls_total',
    help: 'Calls that reached the guard.',
    labelNames: ['server', 'outcome'],
    ...this.#in,
  });
  readonly #durations = new Histogram({
    name: 'wary_call_duration_seconds',
    help: 'From the start of a call to its result, with any wait for an approval.',
    labelNames: ['server'],
    buckets: SECONDS,
    ...this.#in,
  });
  readonly #flagged = new Counter({
    name: 'wary_flagged_results_total',
    help: 'Results with instruction-like text.',
    labelNames: ['server'],
    ...this.#in,
  });
  readonly #refusals = new Counter({
    name: 'wary_http_refusals_total',
    help: 'Requests that were turned away, and so are not in the audit.',
    labelNames: ['status'],
    ...this.#in,
  });
  readonly #states = new Gauge({
    name: 'wary_server_state',
    help: '1 for the state that a server is in at this replica.',
    labelNames: ['server', 'state'],
    ...this.#in,
  });
  readonly #pending = new Gauge({
    name: 'wary_pending_approvals',
    help: 'Calls that wait for a person, across all replicas.',
    ...this.#in,
  });
  readonly #databaseUp = new Gauge({ name: 'wary_database_up', help: '1 if the database answers.', ...this.#in });

  countCall({ server = '', outcome, durationMs, flags }: CallReport): void {
    this.#calls.inc({ server, outcome });
    this.#durations.observe({ server }, durationMs / 1000);
    if (flags.length > 0) this.#flagged.inc({ server });
  }

  countRefusal(status: number): void {
    this.#refusals.inc({ status });
  }

  /** `db` is missing when it does not answer. */
  async read(guard: Guard, db: Ledger | undefined): Promise<string> {
    const pending = db && (await pendingCallIds(db).catch(() => undefined));
    this.#databaseUp.set(pending ? 1 : 0);
    if (pending) this.#pending.set(pending.length);
    else this.#pending.remove();

    this.#states.reset();
    for (const server of guard.states())
      for (const state of STATES) this.#states.set({ server: server.name, state }, server.state === state ? 1 : 0);
    return this.#registry.metrics();
  }
}
