import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Policy } from '@wary-mcp/guard-kit';
import { UsageError } from '../errors.js';
import { explainIssue } from './explain-issue.js';
import { parseJsonc } from './jsonc.js';
import type { Locations } from './locations.js';
import { type ModelConfig, toModelConfig } from './model-entry.js';
import { readText } from './read-text.js';
import { type ChatSettings, configSchema, type ServeSettings } from './schema.js';
import { toServerPolicy } from './server-entry.js';

export interface Config {
  policy: Policy;
  model: ModelConfig | undefined;
  chat: ChatSettings;
  serve: ServeSettings;
}

const EXAMPLE = `{
  "mcpServers": {
    "memory": {
      "command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"],
      "allow": ["search_nodes", "create_entities"]
    }
  }
}`;

export function loadConfig({ config: file, dataDir }: Locations, environment: NodeJS.ProcessEnv = process.env): Config {
  const lookUp = (name: string): string | undefined => (name === 'WARY_DATA_DIR' ? dataDir : environment[name]);
  if (!existsSync(file)) {
    throw new UsageError(
      `There is no policy at ${file}.\nName one with --config, or create that file. For example:\n\n${EXAMPLE}`,
    );
  }
  const parsed = configSchema.safeParse(parseJsonc(readText(file), file));
  if (!parsed.success)
    throw new UsageError([`${file} is not a valid policy:`, ...parsed.error.issues.flatMap(explainIssue)].join('\n  '));

  const { mcpServers, defaults, approvals, flow, model, chat, serve } = parsed.data;
  const servers = Object.entries(mcpServers).map(([name, entry]) => [
    name,
    toServerPolicy(entry, dirname(file), lookUp),
  ]);
  return {
    policy: { mcpServers: Object.fromEntries(servers), defaults, approvals, flow },
    model: model && toModelConfig(model, lookUp),
    chat,
    serve,
  };
}
