import type { AuditedCall } from '@wary-mcp/guard-kit/ledger';
import { table } from '../terminal/table.js';

export function auditText(calls: AuditedCall[]): string {
  if (calls.length === 0) return 'No calls found.';
  const rows = calls.map((call) => [
    `${call.at.slice(0, 10)} ${call.at.slice(11, 19)}`,
    call.caller,
    `${call.exposedName}(${call.argumentNames.join(', ')})`,
    [
      call.outcome,
      ...(call.truncated ? ['cut'] : []),
      ...(call.flags?.length ? ['flagged'] : []),
      ...(call.decidedBy ? [`decided by ${call.decidedBy}`] : []),
    ].join(', '),
    String(call.durationMs ?? ''),
    String(call.chars ?? ''),
    call.id,
  ]);
  return table([['TIME (UTC)', 'CALLER', 'TOOL', 'OUTCOME', 'MS', 'CHARS', 'ID'], ...rows]).join('\n');
}
