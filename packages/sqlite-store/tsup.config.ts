import { library } from '../../tooling/presets/tsup.js';

export default library(['src/index.ts', 'src/csv/index.ts']);
