import { createGuard, type Guard, type GuardOptions, PolicyError } from '@wary-mcp/guard-kit';
import { ledgerOf } from '@wary-mcp/guard-kit/ledger';
import { type Config, loadConfig } from './config/load.js';
import type { Locations } from './config/locations.js';
import { withDatabase } from './database.js';
import { UsageError } from './errors.js';
import type { Database } from './tables.js';
import { tell } from './terminal/output.js';

export interface Host {
  guard: Guard;
  db: Database;
  config: Config;
  /** Aborts on a signal to stop. A second one ends the process at once. */
  stopping: AbortSignal;
}

type Overrides = Pick<GuardOptions, 'readMore' | 'onWarning'> & { stopOn?: NodeJS.Signals[] };

/** Runs `work` with the one guard that every door shares. No server is left running afterwards. */
export async function withHost(
  locations: Locations,
  work: (host: Host) => Promise<void>,
  { stopOn = ['SIGINT', 'SIGTERM', 'SIGHUP'], ...overrides }: Overrides = {},
): Promise<void> {
  const config = loadConfig(locations);
  await withDatabase(locations, async (db) => {
    let guard: Guard;
    try {
      guard = createGuard({
        ...config.policy,
        db: ledgerOf(db),
        onWarning: ({ message }) => tell(message),
        ...overrides,
      });
    } catch (error) {
      throw error instanceof PolicyError ? new UsageError(`${locations.config}: ${error.message}`) : error;
    }
    try {
      await work({ guard, db, config, stopping: watchSignals(stopOn) });
    } finally {
      await guard.close();
    }
  });
}

/** A terminal's Ctrl-C reaches us twice, directly and through npm, so signals that come together count once. */
const ECHO_MS = 500;

function watchSignals(signals: NodeJS.Signals[]): AbortSignal {
  const stop = new AbortController();
  let firstAt: number | undefined;
  for (const signal of signals) {
    process.on(signal, () => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > ECHO_MS) process.exit(1);
      stop.abort(new Error('Interrupted.'));
    });
  }
  return stop.signal;
}
