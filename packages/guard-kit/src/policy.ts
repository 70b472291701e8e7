import type { Transport } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { toNamePart } from './catalogue/names.js';

const DAY_MS = 86_400_000;
const milliseconds = (least: number): z.ZodInt => z.int().min(least).max(DAY_MS);

/** The settings that `defaults` gives to every server and that each server can override. */
export const settingsSchema = z.strictObject({
  enabled: z.boolean().optional().describe('Whether to run the server at all. Default true.'),
  media: z.boolean().optional().describe('Pass images and audio on instead of a placeholder. Default false.'),
  callTimeoutMs: milliseconds(1).optional().describe('How long a call may go without progress. Default 10000.'),
  maxCallMs: milliseconds(1).optional().describe('How far progress can extend a call. Default 600000.'),
  connectTimeoutMs: milliseconds(0).optional().describe('How long anyone waits for the server to start. Default 5000.'),
  startTimeoutMs: milliseconds(1).optional().describe('How long a start may go on in the background. Default 60000.'),
  cooldownMs: milliseconds(0).optional().describe('How long a failed server is left alone. Default 30000.'),
  maxResultChars: z.int().min(2).max(16_000_000).optional().describe('Where results are cut. Default 4000.'),
  maxMessageBytes: z.int().min(1024).max(268_435_456).optional().describe('The largest reply read. Default 33554432.'),
});

/** What one server may show, and its settings. */
export const accessSchema = settingsSchema.extend({
  allow: z
    .array(z.string().min(1))
    .optional()
    .describe("The tools to expose, by the server's own names, exactly. Absent or empty exposes nothing."),
  prefix: z
    .string()
    .regex(/^[\w-]{0,32}$/, 'A prefix has at most 32 letters, digits, "_" or "-"')
    .optional()
    .describe('What exposed names begin with. Defaults to the name of the server; "" turns it off.'),
});

export type Settings = Required<z.infer<typeof settingsSchema>>;

const DEFAULT_SETTINGS: Settings = {
  enabled: true,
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
}

/** A server's policy with every default filled in. */
export interface ResolvedServer extends Settings {
  name: string;
  prefix: string;
  allow: ReadonlySet<string>;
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
    const { allow, prefix, ...settings } = check(accessSchema.strip(), server, `mcpServers.${name}`);
    return {
      ...inherited,
      ...settings,
      name,
      prefix: prefix ?? toNamePart(name),
      allow: new Set(allow),
      target: server,
    };
  });
  rejectSharedPrefixes(servers);
  return servers;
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
