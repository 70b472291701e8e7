export type { ServerCommand } from '../checker/child-transport.js';
export type { Finding } from '../checker/finding.js';
export { lint } from '../checker/lint.js';
export { type Contract, readContract } from '../checker/read-contract.js';
export { reference } from '../checker/reference.js';
export { compareTools, readSnapshot, writeSnapshot } from '../checker/snapshot.js';
export { type Answer, startServer, type TestServer } from './start-server.js';
