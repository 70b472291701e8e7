import type { Warning } from '../warning.js';
import type { Catalogue } from './catalogue.js';

/** What the operator should hear about a server's tools. */
export function concernsOf(catalogue: Catalogue | undefined): Warning[] {
  const concerns: Warning[] = [];
  for (const { tool, flags, isHeld } of catalogue?.exposed.values() ?? []) {
    if (flags.length > 0)
      concerns.push({
        event: 'flagged',
        message: `The definition of ${tool.name} has instruction-like text (${flags.join(', ')}).`,
      });
    if (isHeld)
      concerns.push({
        event: 'held',
        message: `${tool.name} has changed since it was pinned, and is held until a person reviews it.`,
      });
  }
  for (const { name, code, reason } of catalogue?.hidden ?? []) {
    if (code === 'unpinned' || code === 'bad_rule')
      concerns.push({ event: 'hidden', message: `The tool "${name}" is hidden: ${reason}.` });
  }
  return concerns;
}
