import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{apps,packages}/*/test/**/*.test.ts', 'tooling/test/**/*.test.ts'],
    setupFiles: ['tooling/presets/seed-property-tests.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { requireAssertions: true, poll: { timeout: 20_000, interval: 20 } },
    // Tests spend most of their time waiting for child processes.
    maxWorkers: '100%',
  },
});
