import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { Command, Problem } from '../parts/notices.js';
import { signIn } from '../session.js';

export function SignedOut({ problem }: { problem?: string }): JSX.Element {
  const port = location.port && location.port !== '7447' ? ` --port ${location.port}` : '';
  const [refusal, setRefusal] = useState<string>();
  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    setRefusal(await signIn(String(new FormData(event.target as HTMLFormElement).get('token')).trim()));
  }
  return (
    <main class="signed-out">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h1>Open the console from your terminal</h1>
      <Problem text={problem} />
      <p>It can approve calls, so its link works only once. For a new one, run:</p>
      <Command line={`wary console${port}`} />
      <p class="muted">
        In a checkout, that is <code>npm run wary -- console{port}</code>.
      </p>
      <form onSubmit={submit}>
        <input
          name="token"
          type="password"
          aria-label="Operator token"
          placeholder="Or, your operator token"
          required
        />
        <button type="submit">Sign in</button>
      </form>
      <Problem text={refusal} />
    </main>
  );
}
