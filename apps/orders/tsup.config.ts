import { app } from '../../tooling/presets/tsup.js';

export default app();
