import { expect, test } from 'vitest';
import { scratchFolder } from '../test/helpers.js';
import { run, scenarios } from './suite.js';

const command = `${process.execPath} apps/host/conformance/guard-driver.mjs`;

test.each(scenarios('client'))('$scenario, $revision', async (chosen) => {
  expect(await run(['client', '--command', command], chosen, scratchFolder())).toEqual({ anyPassed: true, faults: [] });
});
