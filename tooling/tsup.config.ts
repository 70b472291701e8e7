import { library } from './presets/tsup.js';

export default library({
  release: 'release/main.ts',
  bench: 'bench/main.ts',
  'mock-server': 'bench/mock-server.ts',
  'only-parse': 'bench/only-parse.ts',
});
