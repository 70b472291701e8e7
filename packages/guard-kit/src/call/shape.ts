import type { Secrets } from '../checks/secrets.js';
import type { JsonObject } from '../json.js';
import type { Settings } from '../policy.js';
import { cut, head } from '../text/cut.js';
import { fence, type Source } from '../text/fence.js';
import { flatten } from '../text/flatten.js';
import { tripwire } from '../text/tripwire.js';
import type { Answer } from './outcome.js';
import { MAX_KEPT_CHARS, type Overflow } from './read-more.js';

export interface ShapeContext {
  source: Source;
  caller: string;
  settings: Settings;
  overflow: Overflow | undefined;
  secrets: Secrets;
}

/** Makes a server's result fit for a model: flatten, redact, flag, cut, fence. */
export function shape(raw: JsonObject, { source, caller, settings, overflow, secrets }: ShapeContext): Answer {
  const pageChars = settings.maxResultChars;
  const { text: whole, media } = flatten(raw, settings.media);
  const text = secrets.mask(whole);
  const chars = text.length;
  // No model can ever see past this, so nothing past it is worth scanning or keeping.
  const reachable = head(text, Math.max(MAX_KEPT_CHARS, pageChars));
  const flags = tripwire(reachable);

  let shown = fence(source, cut(text, pageChars));
  if (overflow && reachable.length > pageChars) {
    shown += overflow.keep({ caller, source, text: reachable, chars, pageChars, flags }, head(text, pageChars).length);
  }
  return {
    outcome: raw.isError ? 'tool_error' : 'ok',
    text: shown,
    media,
    chars,
    truncated: chars > pageChars,
    flags,
    raw,
  };
}
