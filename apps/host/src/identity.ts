import manifest from '../package.json' with { type: 'json' };

export const IDENTITY = { name: 'wary', version: manifest.version };
