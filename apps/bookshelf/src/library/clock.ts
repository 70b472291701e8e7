/** A UTC timestamp. */
export const now = (): string => new Date().toISOString();

/** The calendar day where the reader is, `daysAhead` from now. A book finished at 23:00 was finished that day. */
export function localDay(daysAhead = 0): string {
  const date = new Date();
  return new Date(Date.UTC(date.getFullYear(), date.getMonth(), date.getDate() + daysAhead)).toISOString().slice(0, 10);
}
