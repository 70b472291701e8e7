import type { ResolvedServer } from '../policy.js';
import { label } from '../text/printable.js';
import type { Flag } from '../text/tripwire.js';
import { findParamHeaders, type ParamHeader } from '../transports/param-headers.js';
import type { Listing } from '../upstream/list-tools.js';
import { type ExposedTool, exposeDefinition } from './definition.js';
import { exposedName } from './names.js';
import type { ExposedNames } from './routes.js';

export interface CatalogueEntry {
  /** The server's own name for the tool. */
  name: string;
  tool: ExposedTool;
  flags: Flag[];
  paramHeaders: ParamHeader[];
}

export interface HiddenTool {
  name: string;
  code: 'not_allowed' | 'duplicate' | 'collision' | 'unusable';
  reason: string;
}

/** One server's tools after the policy has been applied. */
export interface Catalogue {
  /** By the server's own name, in the order of `allow`, so that the order holds whatever the server does. */
  exposed: ReadonlyMap<string, CatalogueEntry>;
  hidden: HiddenTool[];
  /** Hidden tools by the names they would have had, so that the audit can say what a refused call was after. */
  hiddenNames: ReadonlyMap<string, string>;
  /** Allowed names that the server does not offer. */
  missing: string[];
  notes: string[];
}

export function buildCatalogue(server: ResolvedServer, names: ExposedNames, listing: Listing): Catalogue {
  const exposed = new Map<string, CatalogueEntry>();
  const hidden: HiddenTool[] = [];
  const missing: string[] = [];

  for (const name of server.allow) {
    const verdict = admit(server, name, names, listing);
    if (!verdict) missing.push(name);
    else if ('tool' in verdict) exposed.set(name, verdict);
    else hidden.push(verdict);
  }
  for (const name of listing.tools.keys()) {
    if (!server.allow.has(name)) hidden.push({ name: label(name), code: 'not_allowed', reason: 'not under "allow"' });
  }
  const hiddenNames = new Map(hidden.map(({ name }) => [exposedName(server.prefix, name), name]));
  return { exposed, hidden, hiddenNames, missing, notes: listing.notes };
}

function admit(
  server: ResolvedServer,
  name: string,
  names: ExposedNames,
  listing: Listing,
): CatalogueEntry | HiddenTool | undefined {
  const raw = listing.tools.get(name);
  if (!raw) return undefined;
  if (listing.duplicates.has(name)) return { name, code: 'duplicate', reason: 'the server lists this name twice' };
  const exposed = names.get(name);
  if (!exposed) {
    const reason = `another allowed tool would also be named ${exposedName(server.prefix, name)}`;
    return { name, code: 'collision', reason };
  }

  const definition = exposeDefinition(raw, { server: server.name, exposed });
  if ('problem' in definition) return { name, code: 'unusable', reason: definition.problem };
  const paramHeaders = listing.usesParamHeaders ? findParamHeaders(raw.inputSchema) : [];
  if (!paramHeaders) return { name, code: 'unusable', reason: 'its inputSchema has an invalid x-mcp-header' };
  return { name, ...definition, paramHeaders };
}
