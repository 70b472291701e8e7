export { canonicalJson, fingerprint, type ToolDefinition } from './canonical.js';
export { type Change, diffDefinitions } from './diff.js';
