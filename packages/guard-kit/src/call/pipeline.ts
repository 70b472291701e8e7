import { READ_MORE } from '../catalogue/names.js';
import { isDeeperThan, MAX_DEPTH } from '../json.js';
import type { Append } from '../ledger/group-commit.js';
import { causeOf } from '../status.js';
import type { Source } from '../text/fence.js';
import type { CallControls } from '../upstream/send-call.js';
import type { Upstream } from '../upstream/upstream.js';
import type { Warn } from '../warning.js';
import { CallRecord, type CallRequest } from './call-record.js';
import type { Answer, CallResult } from './outcome.js';
import { type Overflow, READ_MORE_SOURCE } from './read-more.js';
import { argumentsTooDeep, auditDown, noResult, notExposed, overBudget, serverDown } from './refusals.js';
import { shape } from './shape.js';

/** Where an exposed name leads. */
export interface Route extends Source {
  upstream: Upstream;
}

export interface Pipeline {
  upstreams: readonly Upstream[];
  routes: ReadonlyMap<string, Route>;
  overflow: Overflow | undefined;
  append: Append;
  warn: Warn;
}

export interface Budget {
  callsLeft: number;
}

type Call = CallRequest & CallControls & { budget?: Budget };

/** The one path from any door to any server. Every call is audited, and only a cancelled one throws. */
export async function runCall(pipeline: Pipeline, call: Call): Promise<CallResult> {
  const route = pipeline.routes.get(call.name);
  const pages = call.name === READ_MORE && exposesAnything(pipeline) ? pipeline.overflow : undefined;
  const record = new CallRecord(call, pages ? READ_MORE_SOURCE : (route ?? findHidden(pipeline, call.name)), pipeline);

  let answer: Answer;
  try {
    if (call.budget && call.budget.callsLeft-- <= 0) answer = overBudget(call.name);
    else if (route) answer = await callServer(pipeline, route, call, record);
    else if (pages) answer = (await record.begin()) ? pages.read(call.args, call.caller) : auditDown(READ_MORE_SOURCE);
    else answer = notExposed(call.name);
  } catch (error) {
    if (call.signal?.aborted) await record.cancel();
    throw error;
  }
  return record.finish(answer);
}

async function callServer(
  pipeline: Pipeline,
  route: Route,
  call: Call,
  record: CallRecord,
  isResend = false,
): Promise<Answer> {
  const { upstream } = route;
  if (upstream.state.kind !== 'ready') await upstream.wake(call.signal);

  const entry = upstream.catalogue?.exposed.get(route.tool);
  if (upstream.catalogue && !entry) return notExposed(call.name);
  if (!entry || upstream.state.kind !== 'ready') return serverDown(route, causeOf(upstream)?.code);
  if (isDeeperThan(call.args, MAX_DEPTH)) return argumentsTooDeep(route);

  if (!(await record.begin())) return auditDown(route);

  const reply = await upstream.call(entry, call.args, call);
  // A forgotten session says that the call did not run. It is the only reason ever to send one again.
  if (reply.kind === 'session_expired' && !isResend) return callServer(pipeline, route, call, record, true);
  if (reply.kind !== 'result') return noResult(route, reply, upstream.server);

  const answer = shape(reply.result, {
    source: route,
    caller: call.caller,
    settings: upstream.server,
    overflow: pipeline.overflow,
  });
  if (answer.flags.length > 0) {
    const message = `The result of ${call.name} has instruction-like text (${answer.flags.join(', ')}).`;
    pipeline.warn({ event: 'flagged', server: route.server, message });
  }
  return answer;
}

/** What a name that has no route was aimed at, as far as is known. Only the audit learns this. */
function findHidden({ upstreams }: Pipeline, name: string): Partial<Source> {
  const owner =
    upstreams.find(({ catalogue }) => catalogue?.hiddenNames.has(name)) ??
    upstreams.find(({ server }) => name.startsWith(`${server.prefix}_`));
  return { server: owner?.server.name, tool: owner?.catalogue?.hiddenNames.get(name) };
}

function exposesAnything({ upstreams }: Pipeline): boolean {
  return upstreams.some(({ catalogue }) => catalogue?.exposed.size);
}
