import { realpathSync } from 'node:fs';
import { defaultLocations, type Locations } from '../config/locations.js';

/** The words that run `wary` on this policy and data from any folder, whatever PATH and the environment hold. */
export function waryCommand({ config, dataDir, frozen }: Locations, ...args: string[]): string[] {
  const defaults = defaultLocations();
  return [
    process.execPath,
    realpathSync(process.argv[1] ?? ''),
    ...args,
    ...(frozen && args[0] === 'gateway' ? ['--frozen'] : []),
    ...(config === defaults.config ? [] : ['--config', config]),
    ...(dataDir === defaults.dataDir ? [] : ['--data-dir', dataDir]),
  ];
}

/** A command for a person to paste. In a checkout it is the short `npm run` form, if that would mean the same. */
export function pasteable(locations: Locations, ...args: string[]): string {
  const { WARY_NPM_SCRIPT_FOR: scriptLocations } = process.env;
  const isScriptEnough = scriptLocations === JSON.stringify([locations.config, locations.dataDir]);
  return shellLine(isScriptEnough ? ['npm', 'run', 'wary', '--', ...args] : waryCommand(locations, ...args));
}

export function shellLine(words: string[]): string {
  const line = words.map(quote).join(' ');
  // PowerShell takes a quoted first word for a string unless it is told to call it.
  return process.platform === 'win32' && line.startsWith("'") ? `& ${line}` : line;
}

/** For a POSIX shell, or PowerShell on Windows. */
function quote(word: string): string {
  if (process.platform === 'win32')
    return /^[\w.:\\/-]+$/.test(word) && word !== '--' ? word : `'${word.replaceAll("'", "''")}'`;
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
