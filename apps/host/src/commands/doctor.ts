import { existsSync } from 'node:fs';
import { checkPolicy } from '@wary-mcp/guard-kit';
import { messageOf } from '@wary-mcp/guard-kit/door';
import { ledgerOf, verifyAudit } from '@wary-mcp/guard-kit/ledger';
import { sql } from 'kysely';
import { type Config, loadConfig } from '../config/load.js';
import type { Locations } from '../config/locations.js';
import { blamingPolicy } from '../host.js';
import { knownTokens } from '../http/tokens.js';
import { type Finding, fail, ok } from '../setup/doctor/finding.js';
import { checkPermissions } from '../setup/doctor/permissions.js';
import { checkServer } from '../setup/doctor/servers.js';
import { checkUnclaimed } from '../setup/doctor/variables.js';
import { everyPolicy } from '../setup/projects.js';
import { databaseName, withDatabase } from '../store/database.js';
import type { Database } from '../store/tables.js';
import { pasteable } from '../terminal/command-line.js';
import { print, printJson } from '../terminal/output.js';
import { table } from '../terminal/table.js';

export async function doctor(locations: Locations, { json }: { json?: true }): Promise<void> {
  const policies = everyPolicy(locations);
  // First, because reading the tokens mends their file's mode, and then nobody would hear that it had been open.
  const permissions = checkPermissions(policies, locations);
  const loaded = policies.map((policy) => ({ policy, ...load(policy) }));
  const deeper = await withDatabase(locations, async (db) => {
    const data = await checkData(db, locations);
    const ofPolicies = await Promise.all(
      loaded.map(({ policy, config }) => (config ? checkServers(policy, config, db) : [])),
    );
    return [...ofPolicies.flat(), ...data];
  }).catch((error) => [
    fail(
      'database',
      `${messageOf(error)} So no server was checked.`,
      locations.databaseUrl
        ? 'Check WARY_DATABASE_URL, and that PostgreSQL is running.'
        : `Mend that, or move ${locations.dataDir} away to start afresh.`,
    ),
  ]);
  const findings = [...loaded.map(({ finding }) => finding), ...deeper, ...permissions];

  const count = (level: string): number => findings.filter((finding) => finding.level === level).length;
  if (json) printJson({ ok: count('fail') === 0, findings });
  else
    print(
      `${findingsText(findings)}\n\n${count('fail') + count('warn') === 0 ? 'All is well.' : `${count('fail')} failure(s), ${count('warn')} warning(s).`}`,
    );
  process.exitCode =
    count('fail') === 0 ? 0 : findings.some(({ subject, level }) => subject === 'policy' && level === 'fail') ? 2 : 1;
}

function findingsText(findings: Finding[]): string {
  const rows = findings.flatMap(({ level, subject, message, fix }) => {
    const [first = '', ...more] = [...message.split('\n'), ...(fix ? [`Fix: ${fix}`] : [])];
    return [[level === 'fail' ? 'FAIL' : level, subject, first], ...more.map((line) => ['', '', line])];
  });
  return table(rows).join('\n');
}

function load(locations: Locations): { config?: Config; finding: Finding } {
  try {
    const config = loadConfig(locations);
    blamingPolicy(locations, () => checkPolicy(config.policy));
    return { config, finding: ok('policy', `${locations.config} is valid.`) };
  } catch (error) {
    const fix = existsSync(locations.config) ? 'Correct the file there.' : pasteable(locations, 'import');
    return { finding: fail('policy', messageOf(error), fix) };
  }
}

async function checkServers(locations: Locations, config: Config, db: Database): Promise<Finding[]> {
  const names = Object.keys(config.policy.mcpServers);
  const [model, ...servers] = await Promise.all([
    checkModel(config),
    ...names.map((name) => checkServer(locations, db, config, name)),
  ]);
  return [...servers.flat(), ...checkUnclaimed(Object.values(config.policy.mcpServers), servers.flat()), ...model];
}

async function checkModel({ model, written }: Config): Promise<Finding[]> {
  if (!model)
    return written.project ? [] : [ok('model', 'None is set, so chat uses the scripted one. The gateway needs none.')];
  const problem = await (await import('../chat/probe.js')).probeModel(model);
  return [
    problem
      ? fail('model', problem, 'Correct "model" in the policy, or set the variable that it names.')
      : ok('model', 'It answers.'),
  ];
}

async function checkData(db: Database, locations: Locations): Promise<Finding[]> {
  knownTokens(locations.dataDir);
  const name = databaseName(locations);
  const aside = `Keep ${name} as evidence, and go on with a backup or a new one.`;
  const problem = await (locations.databaseUrl ? checkPostgres(db) : checkSqlite(db));
  if (problem)
    return [fail('database', `${name} ${problem}.`, locations.databaseUrl ? 'Turn that setting on.' : aside)];
  const verdict = await verifyAudit(ledgerOf(db));
  return [
    verdict.ok
      ? ok('database', `${name} works, and its audit of ${verdict.rows} rows verifies.`)
      : fail('database', `The audit does not verify. ${verdict.problem}`, aside),
  ];
}

async function checkSqlite(db: Database): Promise<string | undefined> {
  const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(db);
  return rows[0]?.quick_check === 'ok' ? undefined : 'is damaged';
}

async function checkPostgres(db: Database): Promise<string | undefined> {
  const { rows } = await sql<{ name: string }>`
    select name from pg_settings where name in ('fsync', 'synchronous_commit') and setting = 'off'
  `.execute(db);
  return rows[0] && `has ${rows[0].name} off, so a crash could lose audit records and revive a spent approval`;
}
