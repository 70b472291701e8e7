import { type CallFilter, ledgerOf, listCalls, pruneAudit, verifyAudit } from '@wary-mcp/guard-kit/ledger';
import type { Locations } from '../config/locations.js';
import { auditText } from '../operator/audit-text.js';
import { parseCutoff } from '../operator/cutoff.js';
import { databaseExists, databasePath, withDatabase } from '../store/database.js';
import { type Format, print, printJson } from '../terminal/output.js';
import { personAtTerminal } from '../terminal/person.js';

export async function list(
  locations: Locations,
  options: Format & CallFilter & { tool?: string; before?: string },
): Promise<void> {
  const filter = { ...options, exposedName: options.tool, beforeId: options.before };
  const calls = databaseExists(locations) ? await withDatabase(locations, (db) => listCalls(ledgerOf(db), filter)) : [];
  if (options.json) printJson(calls);
  else print(auditText(calls));
}

export async function verify(locations: Locations, options: Format & { head?: string }): Promise<void> {
  requireAudit(locations);
  const verdict = await withDatabase(locations, (db) =>
    verifyAudit(ledgerOf(db), { knownHeads: options.head?.toLowerCase().split(',') }),
  );
  if (options.json) printJson(verdict);
  else if (!verdict.ok) print(`The audit does NOT verify. ${verdict.problem}`);
  else {
    print(`The audit verifies: ${verdict.rows} rows.`);
    if (verdict.heads.length > 0) print(`Head hash: ${verdict.heads.map(({ hash }) => hash).join(',')}`);
  }
  process.exitCode = verdict.ok ? 0 : 1;
}

export async function prune(locations: Locations, options: Format & { before: string }): Promise<void> {
  const before = parseCutoff(options.before);
  requireAudit(locations);
  const report = await withDatabase(locations, (db) => pruneAudit(ledgerOf(db), { before, actor: personAtTerminal() }));
  if (options.json) printJson(report);
  else if (report.ok) print(`Removed ${report.removed} rows from before ${before.toISOString()}.`);
  else print(`Nothing was removed, because the audit does not verify. ${report.problem}`);
  process.exitCode = report.ok ? 0 : 1;
}

/** A deleted database or a mistyped folder must not pass for an audit in good order. */
function requireAudit(locations: Locations): void {
  if (!databaseExists(locations)) throw new Error(`There is no audit at ${databasePath(locations)}.`);
}
