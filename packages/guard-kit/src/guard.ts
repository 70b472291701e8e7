import type { Approver } from './call/await-decision.js';
import type { CallReport, TraceContext } from './call/call-record.js';
import type { CallResult } from './call/outcome.js';
import { type Budget, type Pipeline, type Route, runCall } from './call/pipeline.js';
import { Overflow, readMoreTool } from './call/read-more.js';
import type { ExposedTool } from './catalogue/definition.js';
import { assignNames } from './catalogue/routes.js';
import { OwnFiles } from './checks/own-files.js';
import { secretsFor } from './checks/secrets.js';
import { instructionsFor } from './instructions.js';
import type { JsonObject } from './json.js';
import { expireCalls } from './ledger/call-approvals.js';
import { groupCommits } from './ledger/group-commit.js';
import { LateEntries } from './ledger/late-entries.js';
import type { Ledger } from './ledger/tables.js';
import { type Drift, type PinOptions, Pins } from './pins/pins.js';
import type { Policy } from './policy.js';
import { resolvePolicy, resolveTiming } from './resolve-policy.js';
import { covers, type Scope } from './scope.js';
import { describeStatus, type ServerStatus, type ServerSummary, summarise } from './status.js';
import { legacyMemory } from './upstream/legacy-memory.js';
import type { CallControls } from './upstream/send-call.js';
import { Upstream } from './upstream/upstream.js';
import type { Warn } from './warning.js';

export interface GuardOptions extends Policy, PinOptions {
  /** Holds the audit. It must have had `ledgerMigrations` applied, and stays yours to close. */
  db: Ledger;
  /** Asks a person about a call that needs an approval, while the call waits. */
  approver?: Approver;
  /** Values to mask and to keep out of calls, besides those in the servers' own settings. */
  secrets?: readonly string[];
  /** Files and folders that no call's arguments may name. */
  protectedPaths?: readonly string[];
  /** Hears of flagged text and failed servers. By default they go to stderr. */
  onWarning?: Warn;
  /** Hears of every call as it ends, refused and cancelled ones too. It must not throw. */
  onCall?(report: CallReport): void;
  /** Set to false in a program that exits after one call, where a `wary_read_more` handle would be of no use. */
  readMore?: boolean;
}

export interface CallOptions extends CallControls {
  /** Who is calling, for the audit. Paged results are private to their caller. Default `local`. */
  caller?: string;
  /** Shared by the calls of one turn. Each takes one from it, and is refused when none is left. */
  budget?: Budget;
  /** Stands in for the guard's approver. */
  approver?: Approver;
  /** Makes the flow rule last for this conversation, instead of for `flow.ttlMs` and the whole caller. */
  conversation?: string;
  /** Limits this caller to some servers or tools. */
  scope?: Scope;
  trace?: TraceContext;
}

/** The only path to a set of untrusted servers. */
export interface Guard {
  /** Starts every server in the background. Without it, each starts when it is first needed. */
  start(): void;
  /** The exposed tools, in the policy's order. */
  listTools(scope?: Scope): Promise<ExposedTool[]>;
  /** Runs a tool by its exposed name. It throws only when `signal` aborts; any other failure is an outcome. */
  call(name: string, args?: JsonObject, options?: CallOptions): Promise<CallResult>;
  /** Text for a system prompt: what the fence means, and which servers are down. */
  instructions(scope?: Scope): Promise<string>;
  /** The names of the servers that `instructions` says are down. */
  unavailableServers(scope?: Scope): Promise<string[]>;
  /** Each server's state in our own words, which is safe to show to anyone. */
  summary(scope?: Scope): Promise<ServerSummary[]>;
  /** The same, as it is this instant. It starts no server and waits for none. */
  states(): ServerSummary[];
  /** Each server's tools, hidden tools and last words, for the operator only. */
  status(): Promise<ServerStatus[]>;
  /** Calls `listener` whenever `listTools` would give something new. Returns a function that stops it. */
  onToolsChanged(listener: () => void): () => void;
  /** Pins the definitions in `drift`, as `status` gave it. */
  acceptPins(drift: readonly Drift[]): Promise<void>;
  /** Stops every server, and resolves when the calls in flight are audited. With `drain`, they finish first. */
  close(options?: { drain?: boolean }): Promise<void>;
}

/** How soon the arguments of a request that has run out are erased. */
const SWEEP_MS = 30_000;

/** Puts a guard in front of the policy's servers. Throws a `PolicyError` if the policy cannot be enforced. */
export function createGuard(options: GuardOptions): Guard {
  const { db, onWarning: warn = ({ message }) => console.warn(`wary: ${message}`), readMore = true } = options;
  const listeners = new Set<() => void>();
  const onToolsChanged = (): void => {
    for (const listener of listeners) listener();
  };

  const [servers, timing] = [resolvePolicy(options), resolveTiming(options)];
  const secrets = secretsFor(servers, options.secrets);
  const reread = async (): Promise<void> =>
    void (await Promise.allSettled(upstreams.map((upstream) => upstream.reread())));
  const pins = new Pins(options, reread);
  const upstreams: Upstream[] = [];
  const routes = new Map<string, Route>();
  for (const [server, names] of assignNames(servers)) {
    const upstream = new Upstream(server, {
      names,
      pins,
      secrets,
      memory: legacyMemory(db, server.target),
      warn,
      onToolsChanged,
    });
    upstreams.push(upstream);
    for (const [tool, exposed] of names) routes.set(exposed, { server: server.name, tool, upstream });
  }
  const useful = upstreams.filter(({ server }) => server.allow.size > 0);
  const closing = new AbortController();
  const pipeline: Pipeline = {
    upstreams,
    routes,
    db,
    timing,
    marking: new Map(),
    secrets,
    warn,
    closing: closing.signal,
    ownFiles: new OwnFiles(options.protectedPaths ?? []),
    overflow: readMore ? new Overflow() : undefined,
    append: groupCommits(db),
    late: new LateEntries(db),
    onCall: options.onCall,
  };
  const sweeper = setInterval(() => expireCalls(db).catch(() => {}), SWEEP_MS).unref();
  const inFlight = new Set<Promise<CallResult>>();

  async function settled(all: Upstream[], scope?: Scope): Promise<Upstream[]> {
    const isCovered = (upstream: Upstream): boolean =>
      !scope ||
      Boolean(
        scope.servers?.includes(upstream.server.name) ||
          scope.tools?.some((name) => routes.get(name)?.upstream === upstream),
      );
    const some = all.filter(isCovered);
    await Promise.all(some.map((upstream) => upstream.settle()));
    return some;
  }

  /** A server that has stopped is not down: the next call starts it. */
  async function down(scope?: Scope): Promise<ServerSummary[]> {
    return (await settled(useful, scope))
      .map(summarise)
      .filter(({ state }) => state === 'unavailable' || state === 'starting');
  }

  return {
    start() {
      for (const upstream of upstreams) upstream.start();
    },
    async listTools(scope) {
      const tools = (await settled(useful, scope)).flatMap(({ server, catalogue }) =>
        Array.from(catalogue?.exposed.values() ?? [], ({ tool }) => tool).filter(({ name }) =>
          covers(scope, server.name, name),
        ),
      );
      return readMore && tools.length > 0 ? [...tools, readMoreTool] : tools;
    },
    async call(
      name,
      args = {},
      { caller = 'local', signal, onProgress, budget, conversation, scope, trace, approver = options.approver } = {},
    ) {
      const result = runCall(pipeline, {
        name,
        args,
        caller,
        signal,
        onProgress,
        budget,
        conversation,
        scope,
        trace,
        approver,
      });
      inFlight.add(result);
      try {
        return await result;
      } finally {
        inFlight.delete(result);
      }
    },
    instructions: async (scope) => instructionsFor(await down(scope)),
    unavailableServers: async (scope) => (await down(scope)).map(({ name }) => name),
    summary: async (scope) => (await settled(upstreams, scope)).map(summarise),
    states: () => upstreams.map(summarise),
    status: async () => (await settled(upstreams)).map(describeStatus),
    onToolsChanged(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    async acceptPins(drift) {
      await pins.accept(drift);
      await reread();
    },
    async close({ drain = false } = {}) {
      closing.abort();
      clearInterval(sweeper);
      pins.close();
      if (drain) await Promise.allSettled(inFlight);
      await Promise.all(upstreams.map((upstream) => upstream.close()));
      await Promise.allSettled(inFlight);
      await pipeline.late.close();
      pipeline.overflow?.clear();
    },
  };
}
