import type { Drift } from '@wary-mcp/guard-kit';
import { Fragment, type JSX } from 'preact';
import { useState } from 'preact/hooks';
import { ask, problemOf } from '../api.js';
import { Problem } from '../parts/notices.js';
import { Theirs } from '../parts/text.js';

const WORDS: Record<Drift['kind'], string> = {
  changed: 'has changed since it was pinned, and cannot be called until you accept that.',
  new: 'has no pin yet, and is hidden until it has one.',
  gone: 'was pinned, but is no longer offered.',
};

export function PinChange({ change, onAccepted }: { change: Drift; onAccepted(): void }): JSX.Element {
  const [problem, setProblem] = useState<string>();
  const accept = (): Promise<void> =>
    ask('/v1/pins', { body: change }).then(onAccepted, (error) => setProblem(problemOf(error)));
  return (
    <div class="pin-change">
      <p>
        <code>
          <Theirs text={change.tool} />
        </code>{' '}
        {WORDS[change.kind]}
      </p>
      <dl class="arguments">
        {change.changes.map(({ field, message }) => (
          <Fragment key={field + message}>
            <dt>
              <Theirs text={field} />
            </dt>
            <dd class="code">
              <Theirs text={message} />
            </dd>
          </Fragment>
        ))}
      </dl>
      <Problem text={problem} />
      <button type="button" onClick={accept}>
        {change.kind === 'gone' ? 'Remove its pin' : 'Accept this definition'}
      </button>
    </div>
  );
}
