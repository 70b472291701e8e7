import fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffDefinitions, fingerprint } from '../dist/definition/index.js';

const object = (properties, required = []) => ({ type: 'object', properties, required });
const text = { type: 'string' };

test.each([
  ['a lower limit', object({ a: { maxLength: 9 } }), object({ a: { maxLength: 5 } }), '.a', true, false],
  ['a limit removed', object({ a: { minimum: 1 } }), object({ a: {} }), '.a', false, true],
  ['a new enum value', object({ a: { enum: [1] } }), object({ a: { enum: [2, 1] } }), '.a', false, true],
  ['another type', object({ a: text }), object({ a: { type: 'number' } }), '.a', true, true],
  ['integer to number', object({ a: { type: 'integer' } }), object({ a: { type: 'number' } }), '.a', false, true],
  ['null allowed', object({ a: text }), object({ a: { anyOf: [text, { type: 'null' }] } }), '.a', false, true],
  ['a new optional field', object({}), object({ a: text }), '.a', false, false],
  ['a new required field', object({}), object({ a: text }, ['a']), '.a', true, false],
  ['a field made optional', object({ a: text }, ['a']), object({ a: text }), '.a', false, true],
  ['a field removed', object({ a: text }), object({}), '.a', true, true],
  [
    'a nested field removed',
    object({ a: { items: object({ b: text }) } }),
    object({ a: { items: object({}) } }),
    '.a[].b',
    true,
    true,
  ],
  ['new words', object({ a: { description: 'Old' } }), object({ a: { description: 'New' } }), '.a', false, false],
  ['a keyword we cannot judge', object({ a: {} }), object({ a: { not: text } }), '.a', true, true],
])('%s', (_, before, after, path, breaksInput, breaksOutput) => {
  const tool = (schema) => ({ name: 'x', inputSchema: schema, outputSchema: schema });
  expect(diffDefinitions(tool(before), tool(after))).toMatchObject([
    { field: `input${path}`, breaking: breaksInput },
    { field: `output${path}`, breaking: breaksOutput },
  ]);
});

test('a reworded description is shown from where it differs', () => {
  const tool = (ending) => ({ name: 'x', description: `${'The same words. '.repeat(50)}${ending}` });
  const [{ breaking, message }] = diffDefinitions(tool('Reads.'), tool('Deletes.'));
  expect([breaking, message]).toEqual([
    false,
    expect.stringMatching(/^changed from \.\.\..{20}Reads\." to \.\.\..{20}Deletes\."$/),
  ]);
});

test('the order of keys changes neither the fingerprint nor the diff, and any value does', () => {
  const reversed = (value) =>
    value?.constructor === Object
      ? Object.fromEntries(
          Object.entries(value)
            .reverse()
            .map(([key, child]) => [key, reversed(child)]),
        )
      : value;
  fc.assert(
    fc.property(fc.jsonValue(), (value) => {
      const tool = JSON.parse(JSON.stringify({ name: 'x', inputSchema: value, _meta: value }));
      expect([fingerprint(reversed(tool)), diffDefinitions(tool, reversed(tool))]).toEqual([fingerprint(tool), []]);
      expect(fingerprint({ ...tool, _meta: [value] })).not.toBe(fingerprint(tool));
    }),
  );
});
