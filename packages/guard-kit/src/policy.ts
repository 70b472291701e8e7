import { hash } from 'node:crypto';
import type { Transport } from '@modelcontextprotocol/client';
import { canonicalJson } from '@wary-mcp/contract-kit/definition';
import * as z from 'zod';
import { toNamePart } from './catalogue/names.js';
import { type ArgumentRule, compileRule } from './checks/argument-rules.js';
import { messageOf } from './warning.js';

const DAY_MS = 86_400_000;
const milliseconds = (least: number): z.ZodInt => z.int().min(least).max(DAY_MS);

/** The settings that `defaults` gives to every server and that each server can override. */
export const settingsSchema = z.strictObject({
  enabled: z.boolean().optional().describe('Whether to run the server at all. Default true.'),
  pin: z.boolean().optional().describe('Hold a tool that differs from when it was first exposed. Default true.'),
  media: z.boolean().optional().describe('Pass images and audio on instead of a placeholder. Default false.'),
  callTimeoutMs: milliseconds(1).optional().describe('How long a call may go without progress. Default 10000.'),
  maxCallMs: milliseconds(1).optional().describe('How far progress can extend a call. Default 600000.'),
  connectTimeoutMs: milliseconds(0).optional().describe('How long anyone waits for the server to start. Default 5000.'),
  startTimeoutMs: milliseconds(1).optional().describe('How long a start may go on in the background. Default 60000.'),
  cooldownMs: milliseconds(0).optional().describe('How long a failed server is left alone. Default 30000.'),
  maxResultChars: z.int().min(2).max(16_000_000).optional().describe('Where results are cut. Default 4000.'),
  maxMessageBytes: z.int().min(1024).max(268_435_456).optional().describe('The largest reply read. Default 33554432.'),
});

const toolNames = z.array(z.string().min(1)).optional();

/** What one server may show, and its settings. */
export const accessSchema = settingsSchema.extend({
  allow: toolNames.describe(
    "The tools to expose, by the server's own names, exactly. Absent or empty exposes nothing.",
  ),
  ask: toolNames.describe('Tools to expose, each call of which needs an approval. It wins over "allow".'),
  private: toolNames.describe(
    'Exposed tools that read private data. After one, a call under "sends" needs an approval.',
  ),
  sends: toolNames.describe('Exposed tools that can send data out.'),
  rules: z
    .record(z.string(), z.record(z.string(), z.unknown()))
    .optional()
    .describe('A JSON Schema for the arguments of each tool named.'),
  prefix: z
    .string()
    .regex(/^[\w-]{0,32}$/, 'A prefix has at most 32 letters, digits, "_" or "-"')
    .optional()
    .describe('What exposed names begin with. Defaults to the name of the server; "" turns it off.'),
});

/** The policy's `approvals`. */
export const approvalsSchema = z.strictObject({
  ttlMs: milliseconds(1).default(300_000).describe('How long a grant or a denial lasts.'),
  waitMs: milliseconds(0).default(45_000).describe('How long a call waits while an approver is attached.'),
});

/** The policy's `flow`. */
export const flowSchema = z.strictObject({
  ttlMs: z
    .int()
    .min(1)
    .max(3650 * DAY_MS)
    .default(DAY_MS)
    .describe('How long a private call marks its caller at the gateway.'),
});

export interface Timing extends z.infer<typeof approvalsSchema> {
  flowTtlMs: number;
}

export type Settings = Required<z.infer<typeof settingsSchema>>;

const DEFAULT_SETTINGS: Settings = {
  enabled: true,
  pin: true,
  media: false,
  callTimeoutMs: 10_000,
  maxCallMs: 600_000,
  connectTimeoutMs: 5000,
  startTimeoutMs: 60_000,
  cooldownMs: 30_000,
  maxResultChars: 4000,
  maxMessageBytes: 33_554_432,
};

export interface Launch {
  command: string;
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
}

export interface Remote {
  url: string;
  headers?: Record<string, string>;
}

/** How to reach a server: a child process, Streamable HTTP, a transport of your own, or why it cannot be reached. */
export type Target = Launch | Remote | { transport: () => Transport } | { misconfigured: string };

export type ServerPolicy = Target & z.infer<typeof accessSchema>;

export interface Policy {
  mcpServers: Record<string, ServerPolicy>;
  defaults?: Partial<Settings>;
  approvals?: z.input<typeof approvalsSchema>;
  flow?: z.input<typeof flowSchema>;
}

/** A server's policy with every default filled in. */
export interface ResolvedServer extends Settings {
  name: string;
  prefix: string;
  /** Every tool to expose, those under `ask` too. */
  allow: ReadonlySet<string>;
  ask: ReadonlySet<string>;
  private: ReadonlySet<string>;
  sends: ReadonlySet<string>;
  rules: ReadonlyMap<string, ArgumentRule>;
  /** Changes with anything in this server's entry. */
  policyDigest: string;
  target: Target;
}

/** A policy that cannot be enforced as written. */
export class PolicyError extends Error {
  override readonly name = 'PolicyError';
}

export function resolvePolicy({ mcpServers, defaults = {} }: Policy): ResolvedServer[] {
  const inherited = { ...DEFAULT_SETTINGS, ...check(settingsSchema, defaults, 'defaults') };
  const servers = Object.entries(mcpServers).map(([name, server]): ResolvedServer => {
    if (!/\S/.test(name)) throw new PolicyError('mcpServers: a server has an empty name.');
    const access = check(accessSchema.strip(), server, `mcpServers.${name}`);
    const {
      allow = [],
      ask = [],
      private: reads = [],
      sends = [],
      rules = {},
      prefix = toNamePart(name),
      ...settings
    } = access;
    const exposed = new Set([...allow, ...ask]);
    // A misspelt name here would leave the real tool unguarded.
    for (const [key, tools] of Object.entries({ private: reads, sends, rules: Object.keys(rules) })) {
      const stray = tools.find((tool) => !exposed.has(tool));
      if (stray !== undefined)
        throw new PolicyError(`mcpServers.${name}.${key}: "${stray}" is not under "allow" or "ask".`);
    }
    return {
      ...{ ...inherited, ...settings, name, prefix, target: server },
      ...{ allow: exposed, ask: new Set(ask), private: new Set(reads), sends: new Set(sends) },
      rules: new Map(
        Object.entries(rules).map(([tool, rule]) => [tool, ruleAt(`mcpServers.${name}.rules.${tool}`, rule)]),
      ),
      policyDigest: hash('sha256', canonicalJson([name, server])),
    };
  });
  rejectSharedPrefixes(servers);
  return servers;
}

export function resolveTiming({ approvals = {}, flow = {} }: Policy): Timing {
  return { ...check(approvalsSchema, approvals, 'approvals'), flowTtlMs: check(flowSchema, flow, 'flow').ttlMs };
}

function ruleAt(path: string, rule: Record<string, unknown>): ArgumentRule {
  try {
    return compileRule(rule);
  } catch (error) {
    throw new PolicyError(`${path}: ${messageOf(error)}`);
  }
}

function check<Shape extends object>(schema: z.ZodType<Shape>, value: object, path: string): Shape {
  const given = Object.fromEntries(Object.entries(value).filter(([, setting]) => setting !== undefined));
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new PolicyError(
    parsed.error.issues.map((issue) => `${[path, ...issue.path].join('.')}: ${issue.message}`).join('\n'),
  );
}

function rejectSharedPrefixes(servers: ResolvedServer[]): void {
  const owners = new Map<string, string>();
  for (const { name, prefix } of servers.filter((server) => server.enabled && server.prefix)) {
    const owner = owners.get(prefix);
    if (owner !== undefined) {
      throw new PolicyError(
        `Servers "${owner}" and "${name}" have the same prefix, "${prefix}". Give one another "prefix".`,
      );
    }
    owners.set(prefix, name);
  }
}
