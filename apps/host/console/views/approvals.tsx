import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Waiting } from '../hooks.js';
import { ApprovalCards, type OnDecided } from '../parts/approval-card.js';
import { Empty, Heading, Problem } from '../parts/notices.js';

export function Approvals({ calls, connection }: Waiting): JSX.Element {
  const [done, setDone] = useState<string>();
  const onDecided: OnDecided = ({ exposedName }, verdict) =>
    setDone(
      verdict === 'approve'
        ? `Approved ${exposedName}, once. If its caller has stopped waiting, ask it to try again.`
        : `Denied ${exposedName}.`,
    );
  return (
    <section>
      <Heading title="Approvals" lead="One approval runs exactly this call, once." />
      {connection === 'lost' && <Problem text="Wary cannot be reached, so this list may be wrong. Trying again." />}
      <ApprovalCards calls={calls} onDecided={onDecided} />
      {connection === 'live' && calls.length === 0 && (
        <Empty icon="approvals" title="Nothing is waiting for you">
          <p>
            When an assistant calls a tool that needs your approval, the call appears here and waits while you decide.
          </p>
          <a class="button primary" href="#chat">
            Try it in chat
          </a>
        </Empty>
      )}
      <p class="muted" role="status">
        {done}
      </p>
    </section>
  );
}
