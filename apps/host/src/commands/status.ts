import type { Locations } from '../config/locations.js';
import { type Host, withHost } from '../host.js';
import { statusText } from '../operator/status-text.js';
import { print, printJson } from '../terminal/output.js';

export function status(locations: Locations, options: { json?: true }): Promise<void> {
  async function report({ guard, stopping }: Host): Promise<void> {
    stopping.addEventListener('abort', () => void guard.close());
    const servers = await guard.status();
    stopping.throwIfAborted();
    if (options.json) printJson({ servers });
    else print(statusText(servers));
  }
  // The report says everything that a warning would.
  return withHost(locations, report, { onWarning: () => {} });
}
