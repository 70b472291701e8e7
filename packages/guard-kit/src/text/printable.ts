import { detach, head } from './cut.js';

/** Controls other than tab and line feed, and the marks that reorder text on screen. */
const UNPRINTABLE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** A stranger's text with everything that a terminal would act on spelled out as `\uXXXX`. */
export function printable(text: string): string {
  return text
    .replaceAll('\r\n', '\n')
    .replace(UNPRINTABLE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A stranger's text as one short printable line, for a log, a status or the audit. */
export function label(text: string, limit = 128): string {
  if (text.length <= limit && /^[ -~]*$/.test(text)) return text;
  const line = printable(head(text, limit).replace(/[\t\n]/g, ' ')).toWellFormed();
  return detach(text.length > limit ? `${line}...` : line);
}
