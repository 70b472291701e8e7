/** One thing that `lint` or `check` found. Only errors fail. */
export interface Finding {
  severity: 'error' | 'warning';
  rule: string;
  tool?: string;
  field?: string;
  message: string;
}

export function findingsText(findings: Finding[], toolCount: number): string {
  const lines = findings.map(({ severity, rule, tool, field, message }) => {
    const place = [tool ?? 'server', field].filter(Boolean).join(' ');
    return `${severity.padEnd(7)}  ${place}: ${message} [${rule}]`;
  });
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  return [...lines, `${toolCount} tools: ${errors} error(s), ${findings.length - errors} warning(s).`].join('\n');
}
