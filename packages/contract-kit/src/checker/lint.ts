import type { ToolDefinition } from '../definition/canonical.js';
import { asObject, isObject } from '../definition/json-schema.js';
import type { Finding } from './finding.js';
import { lintInput } from './lint-input.js';
import type { Contract } from './read-contract.js';

const HINTS = ['readOnlyHint', 'destructiveHint', 'idempotentHint', 'openWorldHint'];
/** The protocol gives these no meaning for a read-only tool, though some clients read them anyway. */
const WRITE_HINTS = ['destructiveHint', 'idempotentHint'];

/** Finds what makes a server's tools hard for models, clients or providers to use. */
export function lint(contract: Contract): Finding[] {
  const toolFindings = contract.tools.flatMap((tool) =>
    [...lintTool(tool), ...lintInput(tool.inputSchema)].map((finding) => ({ ...finding, tool: tool.name })),
  );
  return [...lintServer(contract), ...toolFindings];
}

function* lintServer({ tools, noise }: Contract): Generator<Finding> {
  if (noise.length > 0) {
    const message = `wrote ${noise.length} line(s) to stdout that are not MCP, such as ${JSON.stringify(noise[0]?.slice(0, 80))}`;
    yield { severity: 'error', rule: 'stdout-noise', message };
  }
  const names = new Set<string>();
  for (const { name } of tools) {
    if (names.has(name))
      yield { severity: 'error', rule: 'duplicate-name', tool: name, message: 'is listed more than once' };
    names.add(name);
  }
  if (names.size === 0) yield { severity: 'warning', rule: 'no-tools', message: 'offers no tools' };
  const firstWords = new Set([...names].map((name) => name.split(/[_.-]|(?<=[a-z])(?=[A-Z])/)[0]));
  if (firstWords.size > 1) {
    yield {
      severity: 'warning',
      rule: 'common-prefix',
      message: "its tool names share no prefix, so they may clash with another server's",
    };
  }
}

function* lintTool({ name, title, description, annotations, outputSchema }: ToolDefinition): Generator<Finding> {
  if (!/^[A-Za-z_][\w-]{0,63}$/.test(name)) {
    const message =
      'to suit every provider, a name is 1 to 64 letters, digits, "_" or "-", and begins with a letter or "_"';
    yield { severity: 'error', rule: 'provider-name', message };
  }
  const hints = asObject(annotations);
  const missing = HINTS.filter((hint) => typeof hints[hint] !== 'boolean');
  if (missing.length > 0) {
    const isHarmless = hints.readOnlyHint === true && missing.every((hint) => WRITE_HINTS.includes(hint));
    yield {
      severity: isHarmless ? 'warning' : 'error',
      rule: 'hints',
      message: `does not state ${missing.join(', ')}`,
    };
  }
  const isText = (value: unknown): boolean => typeof value === 'string' && value.trim() !== '';
  if (!isText(description)) yield { severity: 'error', rule: 'description', message: 'has no description' };
  if (!isText(title) && !isText(hints.title)) yield { severity: 'warning', rule: 'title', message: 'has no title' };
  if (!isObject(outputSchema)) yield { severity: 'warning', rule: 'output-schema', message: 'has no output schema' };
}
