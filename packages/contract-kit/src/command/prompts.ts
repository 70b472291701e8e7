import { createInterface } from 'node:readline/promises';
import { tell } from './output.js';
import { UsageError } from './program.js';

/** Asks the person at the terminal, and throws unless they say yes. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError(`${question} There is no terminal to ask at, so add --yes.`);
  tell(question);
  if (!/^y(es)?$/i.test((await readLine('Type yes to go on: ', process.stderr)).trim()))
    throw new Error('Nothing was changed.');
}

/** Asks at the terminal without showing what is typed. */
export async function askSecret(prompt: string): Promise<string> {
  // Echo goes off before the prompt appears, so that nothing typed in answer to it can show.
  const answer = readLine('', undefined);
  process.stderr.write(prompt);
  return answer.finally(() => tell(''));
}

function readLine(prompt: string, output: NodeJS.WritableStream | undefined): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  return new Promise<string>((resolve, reject) => {
    const giveUp = (): void => reject(new Error('Nothing was changed.'));
    terminal.once('close', giveUp).question(prompt).then(resolve, giveUp);
  }).finally(() => terminal.close());
}
