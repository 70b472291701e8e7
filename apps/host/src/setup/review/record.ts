import { pinDefinitions, type Survey } from '@wary-mcp/guard-kit';
import { parsePolicy, readPolicyText } from '../../config/load.js';
import { type Locations, lockFileOf } from '../../config/locations.js';
import { savePolicy } from '../files.js';
import { changeList, remove } from '../json-edit.js';
import type { Choice } from './proposal.js';

/** Writes what a person has confirmed: the pins as they were shown, and then the policy that relies on them. */
export async function recordChoices(locations: Locations, { name, drift }: Survey, choices: Choice[]): Promise<void> {
  const exposed = choices.filter(({ access }) => access !== 'hide');
  const pins = [...exposed.flatMap(({ offer }) => offer.drift ?? []), ...drift.filter(({ kind }) => kind === 'gone')];
  if (pins.length > 0) await pinDefinitions(lockFileOf(locations), pins);

  let text = readPolicyText(locations.config);
  const entry = parsePolicy(text, locations.config).mcpServers[name];
  if (!entry) throw new Error(`"${name}" has just been removed from ${locations.config}.`);
  const decided = new Set(choices.map(({ offer }) => offer.name));
  const wanted = {
    allow: exposed.filter(({ access }) => access === 'allow'),
    // A rule must name a tool under "allow" or "ask". "hide" wins over those, so the rule can stay for another day.
    ask: choices.filter(
      ({ access, offer }) => access === 'ask' || (access === 'hide' && Object.hasOwn(entry.rules ?? {}, offer.name)),
    ),
    hide: choices.filter(({ access }) => access === 'hide'),
    private: exposed.filter((choice) => choice.private),
    sends: exposed.filter(({ sends }) => sends),
  };
  for (const [key, chosen] of Object.entries(wanted) as [keyof typeof wanted, Choice[]][]) {
    const names = chosen.map(({ offer }) => offer.name);
    const staying = (entry[key] ?? []).filter((tool) => !decided.has(tool) || names.includes(tool));
    const list = [...new Set([...staying, ...names])];
    if (list.join('\n') !== (entry[key] ?? []).join('\n')) text = changeList(text, ['mcpServers', name, key], list);
  }
  for (const key of ['unreviewed', 'suggested']) text = remove(text, ['mcpServers', name, key]);
  savePolicy(locations, text);
}
