import { defineConfig } from 'vitest/config';
import usual from '../../vitest.config.js';

// Apart from the other tests, because these install from the registry.
const slowly = { testTimeout: 300_000, hookTimeout: 300_000 };
export default defineConfig({ test: { ...usual.test, ...slowly, include: ['tooling/install/*.test.ts'] } });
