export { AWKWARD_TOOLS, POISON, type Received } from './awkward-server.js';
export {
  type AwkwardOptions,
  awkwardInProcess,
  awkwardOverHttp,
  awkwardOverStdio,
} from './targets.js';
