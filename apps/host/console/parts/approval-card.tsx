import type { PendingCall, Verdict } from '@wary-mcp/guard-kit/ledger';
import { Fragment, type JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ask, problemOf } from '../api.js';
import { Problem } from './notices.js';
import { Theirs, When } from './text.js';

/** A card that has just appeared or moved may be under a click that was meant for another. */
const SETTLE_MS = 600;

export type OnDecided = (call: PendingCall, verdict: Verdict) => void;

export function ApprovalCards({ calls, onDecided }: { calls: PendingCall[]; onDecided?: OnDecided }): JSX.Element {
  return (
    <>
      {calls.map((call, place) => (
        <ApprovalCard key={call.id} call={call} place={place} onDecided={onDecided} />
      ))}
    </>
  );
}

function ApprovalCard({
  call,
  place,
  onDecided,
}: {
  call: PendingCall;
  place: number;
  onDecided?: OnDecided;
}): JSX.Element {
  const [settledAt, setSettledAt] = useState<number>();
  const [isSending, setSending] = useState(false);
  const [problem, setProblem] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettledAt(place), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);

  async function decide(verdict: Verdict): Promise<void> {
    setSending(true);
    try {
      await ask(`/v1/approvals/${encodeURIComponent(call.id)}/${verdict}`, { body: {} });
      onDecided?.(call, verdict);
    } catch (error) {
      setProblem(problemOf(error));
      setSending(false);
    }
  }

  return (
    <article class="card approval" aria-label={`Approval for ${call.exposedName}`}>
      <header>
        <h2>
          <code>{call.exposedName}</code>
        </h2>
        <p class="muted">
          Asked by <Theirs text={call.caller} /> at <When at={call.requestedAt} />
        </p>
      </header>
      <p class="reason">
        Why you are asked: <Theirs text={call.reason} />
      </p>
      <Arguments values={call.arguments} />
      <Problem text={problem} />
      <footer>
        <button type="button" disabled={isSending} onClick={() => decide('deny')}>
          Deny
        </button>
        <button
          type="button"
          class="primary"
          disabled={isSending || settledAt !== place}
          onClick={() => decide('approve')}
        >
          Approve once
        </button>
      </footer>
    </article>
  );
}

/** All of them, with nothing folded away. Each has a box of its own, so that one cannot pass for two. */
function Arguments({ values }: { values: PendingCall['arguments'] }): JSX.Element {
  const entries = Object.entries(values);
  if (entries.length === 0) return <p class="muted">It has no arguments.</p>;
  return (
    <dl class="arguments">
      {entries.map(([name, value]) => (
        <Fragment key={name}>
          <dt>
            <Theirs text={name} />
          </dt>
          <dd class={typeof value === 'string' ? 'code quoted' : 'code'}>
            <Theirs text={typeof value === 'string' ? value : JSON.stringify(value, null, 2)} />
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}
