// What a program needs to build its own door onto a guard. Loading it does not load the MCP SDK.

export { borrowController, returnController } from './controllers.js';
export { isObject, type JsonObject } from './json.js';
export { replaceFile } from './replace-file.js';
export { label, printable } from './text/printable.js';
export { idFromEnds, readLines, writeLines } from './transports/lines.js';
export { messageOf } from './warning.js';
