/** Prints a Markdown table, ready for the manual. */
export function printTable(header: string[], rows: string[][]): void {
  const lines = [header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  console.log(`\n${lines.join('\n')}\n`);
}

export function figure(value: number): string {
  return value.toLocaleString('en', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

/** Prints a ratio beside its target. A missed target fails the run. */
export function check(claim: string, ratio: number, target: { atLeast: number } | { atMost: number }): void {
  const [isMet, wanted] =
    'atLeast' in target
      ? [ratio >= target.atLeast, `at least ${target.atLeast}`]
      : [ratio <= target.atMost, `at most ${target.atMost}`];
  console.log(`${isMet ? 'met   ' : 'MISSED'} ${claim}: ${ratio.toFixed(2)} (${wanted})`);
  if (!isMet) process.exitCode = 1;
}
