import { unescape as unescapePercents } from 'node:querystring';
import { isatty } from 'node:tty';
import { createGuard, type Guard, type GuardOptions, PolicyError, type Warning } from '@wary-mcp/guard-kit';
import { messageOf } from '@wary-mcp/guard-kit/door';
import { ledgerOf } from '@wary-mcp/guard-kit/ledger';
import { type Config, loadConfig } from './config/load.js';
import { type Locations, lockFileOf, ownPaths } from './config/locations.js';
import { UsageError } from './errors.js';
import { knownTokens } from './http/tokens.js';
import { log } from './observe/log.js';
import { wantedProtocol } from './observe/trace-settings.js';
import { reloadingGuard } from './reloading-guard.js';
import { databaseProbe, withDatabase } from './store/database.js';
import type { Database } from './store/tables.js';

export interface Host {
  guard: Guard;
  db: Database;
  isDatabaseUp(): Promise<boolean>;
  /** The policy in force. SIGHUP replaces it. */
  config: Config;
  /** Aborts on a signal to stop. A second one ends the process at once. */
  stopping: AbortSignal;
}

type Overrides = Pick<GuardOptions, 'readMore' | 'onWarning' | 'onCall' | 'frozen'> & { stopOn?: NodeJS.Signals[] };

/** The AI SDK reads these when the policy gives no key. */
const MODEL_KEY_VARIABLES = ['ANTHROPIC_API_KEY', 'OPENAI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'];

/** Runs `work` with the one guard that every door shares. No server is left running afterwards. */
export async function withHost(
  locations: Locations,
  work: (host: Host) => Promise<void>,
  { stopOn = ['SIGINT', 'SIGTERM'], ...given }: Overrides = {},
): Promise<void> {
  const config = loadConfig(locations);
  const protocol = wantedProtocol();
  const traces = protocol && (await (await import('./observe/traces.js')).startTraces(protocol));
  const overrides = { ...given };
  // With nobody listening, the guard makes no report at all.
  if (traces)
    overrides.onCall = (report) => {
      given.onCall?.(report);
      traces.addCall(report);
    };
  await withDatabase(locations, async (db) => {
    const guard = reloadingGuard(guardFor(config, locations, db, overrides));
    const host: Host = { guard, db, isDatabaseUp: databaseProbe(db), config, stopping: watchSignals(stopOn, reload) };

    function reload(): void {
      try {
        const next = loadConfig(locations);
        guard.replace(guardFor(next, locations, db, overrides));
        host.config = next;
        log('info', 'reloaded', `Read ${locations.config} again.`);
      } catch (error) {
        log('error', 'reload_failed', `The old policy stays in force. ${messageOf(error)}`);
      }
    }

    try {
      await work(host);
    } finally {
      await guard.close();
      await traces?.close();
    }
  });
}

function guardFor(config: Config, locations: Locations, db: Database, overrides: Omit<Overrides, 'stopOn'>): Guard {
  const options = {
    ...guardOptions(config, locations, db),
    onWarning: ({ event, message, server }: Warning) => log('warn', event, message, { server }),
    ...overrides,
  };
  return blamingPolicy(locations, () => createGuard(options));
}

export function guardOptions(
  { policy, model, secrets }: Config,
  locations: Locations,
  db: Database,
): GuardOptions & { lockFile: string } {
  const { databaseUrl } = locations;
  const keys = [
    databaseUrl && unescapePercents(new URL(databaseUrl).password),
    databaseUrl && process.env.PGPASSWORD,
    model && 'apiKey' in model ? model.apiKey : undefined,
    ...MODEL_KEY_VARIABLES.map((name) => process.env[name]),
  ];
  return {
    ...policy,
    db: ledgerOf(db),
    lockFile: lockFileOf(locations),
    frozen: locations.frozen,
    secrets: [...keys.filter((key) => key !== undefined), ...knownTokens(locations.dataDir), ...secrets],
    protectedPaths: Object.values(ownPaths(locations)).flat(),
  };
}

/** Makes a policy that cannot be enforced a usage error that names its file. */
export function blamingPolicy<Result>({ config }: Locations, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof PolicyError ? new UsageError(`${config}: ${error.message}`) : error;
  }
}

/** A terminal's Ctrl-C reaches us twice, directly and through npm, so signals that come together count once. */
const ECHO_MS = 500;

function watchSignals(stopOn: NodeJS.Signals[], reload: () => void): AbortSignal {
  const stop = new AbortController();
  let firstAt: number | undefined;
  const onStop = (): void => {
    firstAt ??= performance.now();
    if (performance.now() - firstAt > ECHO_MS) process.exit(1);
    stop.abort(new Error('Interrupted.'));
  };
  for (const signal of stopOn) process.on(signal, onStop);

  // SIGHUP also means that the terminal has closed. Then it is no longer a terminal; on Windows it means only that.
  const terminals = [0, 1, 2].filter((descriptor) => isatty(descriptor));
  const isHangUp = (): boolean => process.platform === 'win32' || !terminals.every((descriptor) => isatty(descriptor));
  process.on('SIGHUP', () => (isHangUp() || stop.signal.aborted ? onStop() : reload()));
  return stop.signal;
}
