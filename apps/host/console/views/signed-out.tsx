import type { JSX } from 'preact';
import { Command, Problem } from '../parts/notices.js';

export function SignedOut({ problem }: { problem?: string }): JSX.Element {
  const port = location.port && location.port !== '7447' ? ` --port ${location.port}` : '';
  return (
    <main class="signed-out">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h1>Open the console from your terminal</h1>
      <Problem text={problem} />
      <p>It can approve calls, so it opens only by a link that works once. For a new one, run:</p>
      <Command line={`wary console${port}`} />
      <p class="muted">
        In a checkout, that is <code>npm run wary -- console{port}</code>.
      </p>
    </main>
  );
}
