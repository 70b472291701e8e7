import type { Policy, ResolvedServer } from '../policy.js';
import { resolvePolicy } from '../resolve-policy.js';
import { exposedName, READ_MORE } from './names.js';

/** One server's allowed tools: the exposed name of each, or no entry if that name is contested. */
export type ExposedNames = ReadonlyMap<string, string>;

/**
 * Gives every allowed tool its exposed name, from the policy alone. What servers list plays no part, so a name can
 * never pass from one server to another as they start, stop or change their tools.
 */
export function assignNames(servers: readonly ResolvedServer[]): Map<ResolvedServer, ExposedNames> {
  const wishes = servers.map((server) => ({
    server,
    names: server.enabled ? [...server.allow].map((tool) => [tool, exposedName(server.prefix, tool)] as const) : [],
  }));
  const claims = new Map([[READ_MORE, 1]]);
  for (const [, name] of wishes.flatMap(({ names }) => names)) claims.set(name, (claims.get(name) ?? 0) + 1);
  return new Map(
    wishes.map(({ server, names }) => [server, new Map(names.filter(([, name]) => claims.get(name) === 1))]),
  );
}

/** Every name that a policy could expose. It starts nothing. */
export function exposedNames(policy: Policy): string[] {
  return [...assignNames(resolvePolicy(policy)).values()].flatMap((names) => [...names.values()]);
}
