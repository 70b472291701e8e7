import { expect, test } from 'vitest';
import * as z from 'zod';
import { clearable, defineTool } from '../dist/index.js';

const define = (spec) =>
  defineTool({
    name: 'x',
    title: 'X',
    description: 'X.',
    effect: 'read',
    input: z.object({}),
    output: z.object({}),
    run: () => ({}),
    text: () => '',
    ...spec,
  }).definition;

test.each([
  ['read', [true, false, true]],
  ['create', [false, false, false]],
  ['add', [false, false, false]],
  ['update', [false, true, true]],
  ['delete', [false, true, true]],
])('the effect %s yields all four hints', (effect, [readOnlyHint, destructiveHint, idempotentHint]) => {
  expect(define({ effect }).annotations).toEqual({
    readOnlyHint,
    destructiveHint,
    idempotentHint,
    openWorldHint: false,
  });
  expect(define({ effect, openWorld: true }).annotations.openWorldHint).toBe(true);
});

test('the input schema shows limits, and only a clearable field may be null', () => {
  const input = z.object({
    a: z.string().max(5),
    b: z.number().min(1).optional(),
    c: clearable(z.boolean().describe('C.')),
  });
  const { properties, ...rest } = define({ input }).inputSchema;
  expect(rest).toEqual({ type: 'object', required: ['a'], additionalProperties: false });
  expect([properties.a, properties.b]).toEqual([
    { type: 'string', maxLength: 5 },
    { type: 'number', minimum: 1 },
  ]);
  expect(JSON.stringify(properties.c)).toMatch(/"null".*C\. Null clears it\.|C\. Null clears it\..*"null"/);
});

test.each([
  ['a', z.string().nullable()],
  ['a[]', z.array(z.string().nullable()).optional()],
  ['a.b', z.object({ b: z.int().nullable() }).optional()],
])('a nullable %s is refused when the tool is defined', (path, a) => {
  expect(() => define({ input: z.object({ a }) })).toThrow(`x: ${path} is nullable`);
});
