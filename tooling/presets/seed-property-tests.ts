import fc from 'fast-check';

fc.configureGlobal({ seed: Number(process.env.SEED ?? 7447), numRuns: 300 });
