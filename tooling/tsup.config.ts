import { app } from './presets/tsup.js';

export default app({ bench: 'bench/main.ts', 'mock-server': 'bench/mock-server.ts' });
