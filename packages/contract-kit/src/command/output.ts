/** Spells out controls, other than tab and line feed, and the marks that reorder text on screen. JSON keeps its value. */
export function inert(text: string): string {
  const spell = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return text.replace(/[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu, spell);
}

/** The options of a command that has `jsonOption`. */
export interface Format {
  json?: true;
}

/** Prints a result on stdout: `value` as JSON if that was asked for, or else `text`. */
export function report({ json }: Format, value: unknown, text: string): void {
  process.stdout.write(`${inert(json ? JSON.stringify(value, null, 2) : text)}\n`);
}

/** Prints a line for the person on stderr. */
export function tell(text: string): void {
  process.stderr.write(`${inert(text)}\n`);
}

/** Lines up the columns of `rows`, one line a row. */
export function table(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => String(cell).replace(/\s+/g, ' ')));
  const widths = cells.reduce<number[]>(
    (widest, row) => row.map((cell, at) => Math.max(cell.length, widest[at] ?? 0)),
    [],
  );
  return cells
    .map((row) =>
      row
        .map((cell, at) => cell.padEnd(widths[at] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
