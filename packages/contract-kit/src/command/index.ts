// What a server's own commands need: exit codes, and output that other people's text cannot act in.
export { confirm } from './confirm.js';
export { type Format, report, table, tell } from './output.js';
export { createProgram, jsonOption, runProgram, UsageError, wholeNumber } from './program.js';
