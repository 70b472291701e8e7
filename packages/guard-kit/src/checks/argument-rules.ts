import { createRequire } from 'node:module';
import type { Ajv2020 } from 'ajv/dist/2020.js';
import { isObject, type JsonObject } from '../json.js';

/** The operator's limit on one tool's arguments. Unlike a server's schema, it is trusted, and so it is compiled. */
export interface ArgumentRule {
  /** The top-level arguments that it speaks of. */
  names: string[];
  /** Returns the part of the rule that the arguments break, if any. */
  check(args: JsonObject): string | undefined;
}

const IMPLIED_TYPES: Record<string, string[]> = {
  string: ['pattern', 'minLength', 'maxLength'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
  array: ['items', 'minItems', 'maxItems'],
  object: ['properties'],
};
const BRANCHES = ['allOf', 'anyOf', 'oneOf'];

let ajv: Ajv2020 | undefined;

/** Throws if the rule is not valid JSON Schema. A misspelt keyword is an error, since it would restrict nothing. */
export function compileRule(rule: JsonObject): ArgumentRule {
  // Most policies have no rules, and loading Ajv would slow their start.
  const load = (): typeof import('ajv/dist/2020.js') => createRequire(import.meta.url)('ajv/dist/2020.js');
  ajv ??= new (load().Ajv2020)({
    strictTypes: false,
    strictTuples: false,
    ownProperties: true,
    addUsedSchema: false,
    verbose: true,
  });
  const validate = ajv.compile(tighten(rule));
  return {
    names: namesIn(rule),
    check(args) {
      const error = validate(args) ? undefined : validate.errors?.at(-1);
      if (!error) return undefined;
      const allowed = error.keyword === 'enum' || error.keyword === 'const' ? `: ${JSON.stringify(error.schema)}` : '';
      return `${error.instancePath.slice(1).replaceAll('/', '.') || 'the arguments'} ${error.message}${allowed}`;
    },
  };
}

/** In plain JSON Schema, leaving an argument out, or sending an array where a pattern is meant, passes every rule. */
function tighten(rule: JsonObject): JsonObject {
  const tight = { ...rule };
  const inner = (schema: unknown): unknown => (isObject(schema) ? tighten(schema) : schema);
  const type = Object.keys(IMPLIED_TYPES).find((name) => IMPLIED_TYPES[name]?.some((keyword) => keyword in rule));
  if (type) tight.type ??= type;
  if (rule.items) tight.items = inner(rule.items);
  for (const keyword of BRANCHES) if (Array.isArray(rule[keyword])) tight[keyword] = rule[keyword].map(inner);
  if (isObject(rule.properties)) {
    const entries = Object.entries(rule.properties);
    tight.properties = Object.fromEntries(entries.map(([name, schema]) => [name, inner(schema)]));
    const named = entries.flatMap(([name, schema]) => (schema === false ? [] : name));
    tight.required = [...new Set([...named, ...[rule.required ?? []].flat()])];
  }
  return tight;
}

/** The top-level arguments of a rule or of a tool's input schema. */
export function namesIn(schema: JsonObject): string[] {
  const branches = BRANCHES.flatMap((keyword) => [schema[keyword]].flat()).filter(isObject);
  return [...Object.keys(isObject(schema.properties) ? schema.properties : {}), ...branches.flatMap(namesIn)];
}
