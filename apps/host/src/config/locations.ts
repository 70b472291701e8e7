import { join, resolve } from 'node:path';
import envPaths from 'env-paths';

/** Where the policy and the data are, as absolute paths. */
export interface Locations {
  config: string;
  dataDir: string;
  /** The lock file beside the policy must not be written. */
  frozen?: boolean;
}

export function defaultLocations(): Locations {
  const folders = envPaths('wary', { suffix: '' });
  return { config: join(folders.config, 'wary.json'), dataDir: folders.data };
}

/** A policy launches commands, so one that merely lies in the working directory is never picked up. */
export function locate(flags: Partial<Locations>): Locations {
  const defaults = defaultLocations();
  return {
    config: resolve(flags.config || process.env.WARY_CONFIG || defaults.config),
    dataDir: resolve(flags.dataDir || process.env.WARY_DATA_DIR || defaults.dataDir),
    frozen: flags.frozen,
  };
}
