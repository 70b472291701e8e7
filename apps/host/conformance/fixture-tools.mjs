// The tools that the suite expects of a server, by the names that it calls them.
import { setTimeout as sleep } from 'node:timers/promises';

const says = (text) => ({ content: [{ type: 'text', text }] });
const gives = (type, mimeType) => ({ content: [{ type, mimeType, data: 'AAAA' }] });

export const TOOLS = {
  test_simple_text: { run: () => says('Some text.') },
  test_image_content: { run: () => gives('image', 'image/png') },
  test_audio_content: { run: () => gives('audio', 'audio/wav') },
  test_error_handling: { run: () => ({ ...says('It failed, as it should.'), isError: true }) },
  test_tool_with_progress: {
    async run({ _meta, notify }) {
      for (const progress of [0, 50, 100]) {
        await notify({
          method: 'notifications/progress',
          params: { progressToken: _meta.progressToken, progress, total: 100 },
        });
        await sleep(50);
      }
      return says('Done.');
    },
  },
  test_trigger_tool_change: {
    async run(_, server) {
      Object.values(TOOLS).find(({ isListed }) => isListed === false).isListed = true;
      await server.sendToolListChanged();
      return says('Done.');
    },
  },
  ...Object.fromEntries([1, 2, 3, 4].map((number) => [`latecomer_${number}`, { isListed: false }])),
  json_schema_2020_12_tool: {
    inputSchema: {
      $schema: 'https://json-schema.org/draft/2020-12/schema',
      type: 'object',
      $defs: { address: { $anchor: 'addressDef', type: 'object' } },
      properties: { address: { $ref: '#/$defs/address' }, phone: { type: 'string' }, email: { type: 'string' } },
      allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
      if: { required: ['address'] },
      // biome-ignore lint/suspicious/noThenProperty: It is JSON Schema's keyword.
      then: { required: ['phone'] },
      else: { required: ['email'] },
      additionalProperties: false,
    },
    run: () => says('Done.'),
  },
};
