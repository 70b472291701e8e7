import { createInterface, type Interface } from 'node:readline';
import { printable } from '@wary-mcp/guard-kit/door';
import { aside, tell } from './output.js';

/** Gives what the person typed, in lower case, or nothing if they left or `signal` aborted. */
export async function ask(question: string, signal?: AbortSignal, lines?: Interface): Promise<string | undefined> {
  if (signal?.aborted) return undefined;
  const terminal = lines ?? createInterface({ input: process.stdin, output: process.stderr });
  // Reading a line takes Ctrl-C away from the process, which still has to hear of it.
  if (!lines) terminal.once('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  const answer = await new Promise<string | undefined>((resolve) => {
    const settle = (text?: string): void => {
      terminal.off('close', giveUp);
      signal?.removeEventListener('abort', giveUp);
      resolve(text);
    };
    const giveUp = (): void => settle();
    terminal.once('close', giveUp).question(printable(question), { signal }, settle);
    signal?.addEventListener('abort', giveUp);
  });
  if (!lines) terminal.close();
  return answer?.trim().toLowerCase();
}

/** Only a yes is a yes. With no terminal, it says that a script can add --yes. */
export async function isConfirmed(question: string, signal?: AbortSignal): Promise<boolean> {
  if (process.stdin.isTTY) return /^y(es)?$/.test((await ask(`${question} [y/N] `, signal)) ?? '');
  tell('There is no terminal to ask at. A script can add --yes.');
  return false;
}

/** Asks without showing what is typed. Gives '' if the person leaves it. */
export async function askSecret(question: string): Promise<string> {
  // With no output there is no echo, and it is off before the question appears.
  const terminal = createInterface({ input: process.stdin, terminal: true, historySize: 0 });
  terminal.once('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  process.stderr.write(printable(question));
  const answer = await new Promise<string>((resolve) =>
    terminal.once('close', () => resolve('')).once('line', resolve),
  );
  terminal.close();
  aside('');
  return answer.trim();
}
