import { createInterface } from 'node:readline/promises';
import { tell } from './output.js';
import { UsageError } from './program.js';

/** Asks the person at the terminal, and throws unless they say yes. */
export async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError(`${question} There is no terminal to ask at, so add --yes.`);
  tell(question);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal
      .once('close', () => resolve(''))
      .question('Type yes to go on: ')
      .then(resolve, () => resolve(''));
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('Nothing was changed.');
}
