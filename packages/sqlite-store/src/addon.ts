import { createRequire } from 'node:module';
import type Sqlite from 'better-sqlite3';

/** better-sqlite3 13 ships prebuilt binaries but crashes before Node-API 10. Version 12 runs on Node 20. */
export function loadAddon(): typeof Sqlite {
  const name = Number(process.versions.napi) >= 10 ? 'better-sqlite3-prebuilt' : 'better-sqlite3';
  return createRequire(import.meta.url)(name);
}
