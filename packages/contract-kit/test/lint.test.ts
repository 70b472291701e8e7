import { expect, test } from 'vitest';
import { lint, readContract } from '../dist/testing/index.js';
import { at, goodTool } from './helpers.js';

const findings = (...tools) =>
  lint({ tools, noise: [] }).map(({ severity, rule, field }) => [severity, rule, field].filter(Boolean).join(' '));
const withInput = (inputSchema) => goodTool(undefined, { inputSchema });

test.each([
  [goodTool(), []],
  [goodTool({ enum: ['a'], type: 'string' }), []],
  [goodTool(undefined, { title: undefined, annotations: { ...goodTool().annotations, title: 'One' } }), []],
  [goodTool(undefined, { annotations: undefined }), ['error hints']],
  [goodTool(undefined, { annotations: { readOnlyHint: false, openWorldHint: false } }), ['error hints']],
  [goodTool(undefined, { annotations: { readOnlyHint: true, openWorldHint: false } }), ['warning hints']],
  [
    goodTool(undefined, { title: ' ', description: '', outputSchema: undefined }),
    ['error description', 'warning title', 'warning output-schema'],
  ],
  [goodTool(undefined, { name: 'x.one' }), ['error provider-name']],
  [goodTool({ description: undefined }), ['warning parameter-description input.a']],
  [goodTool({ type: ['boolean', 'null'] }), ['error nullable input.a']],
  [
    goodTool({ type: 'array', maxItems: 1, items: { anyOf: [{ type: 'boolean' }, { type: 'null' }] } }),
    ['error nullable input.a[]'],
  ],
  [goodTool({ type: 'string' }), ['warning unbounded input.a']],
  [goodTool({ type: 'integer', minimum: 0 }), ['warning unbounded input.a']],
  [goodTool({ type: 'array', maxItems: 1 }), ['error provider-schema input.a']],
  [goodTool({ $ref: 'other.json' }), ['error provider-schema input.a']],
  [withInput(undefined), ['error provider-schema inputSchema']],
  [withInput({ type: 'object', oneOf: [] }), ['error provider-schema inputSchema']],
  [withInput({ type: 'object', properties: {}, required: ['absent'] }), ['error provider-schema inputSchema']],
  [
    withInput({
      type: 'object',
      properties: { a: { $ref: '#/$defs/a' } },
      $defs: { a: { description: 'A.', properties: { b: { $ref: '#/$defs/a' } } } },
    }),
    [],
  ],
])('case %#', (tool, expected) => expect(findings(tool)).toEqual(expected));

test('names are checked across the server', () => {
  const named = (...names) => names.map((name) => goodTool(undefined, { name }));
  expect(findings(...named('x_one', 'x_two'))).toEqual([]);
  expect(findings(...named('x_one', 'x_one', 'y_one'))).toEqual(['error duplicate-name', 'warning common-prefix']);
});

test.each(['everything', 'filesystem', 'memory'])(
  'every finding on server-%s is true of its raw tool list',
  async (name) => {
    const args = [
      at(`../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`),
      ...(name === 'filesystem' ? [at('.')] : []),
    ];
    const contract = await readContract({ command: process.execPath, args });
    const holds = {
      'common-prefix': () => new Set(contract.tools.map((tool) => tool.name.slice(0, 2))).size > 1,
      hints: ({ tool, message }) => message.match(/\w+Hint/g).every((hint) => tool.annotations?.[hint] === undefined),
      'output-schema': ({ tool }) => !tool.outputSchema,
      'parameter-description': ({ schema }) => schema.description === undefined,
      unbounded: ({ schema, message }) =>
        !schema.enum && message.match(/m(ax|in)\w+/g).every((keyword) => !(keyword in schema)),
    };

    const all = lint(contract);
    expect(all.length).toBeGreaterThan(0);
    for (const finding of all) {
      const tool = contract.tools.find((each) => each.name === finding.tool);
      const steps = finding.field?.match(/\w+|\[\]/g).slice(1) ?? [];
      const schema = steps.reduce(
        (node, step) => (step === '[]' ? node.items : node.properties[step]),
        tool?.inputSchema,
      );
      expect(holds[finding.rule]?.({ ...finding, tool, schema }), JSON.stringify(finding)).toBe(true);
    }
  },
);
