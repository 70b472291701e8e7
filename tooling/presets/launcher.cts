#!/usr/bin/env node
// Every app's `dist/cli.js`. It runs `main.js` with V8's compiled code from an earlier run, which takes a quarter off a
// start. Node's own compile cache is missing in Node 20.
import fs = require('node:fs');
import path = require('node:path');
import vm = require('node:vm');

const LEARN_FOR_MS = 500;

const file = path.join(__dirname, 'main.js');
const { size, mtimeMs } = fs.statSync(file);
// It lies beside the code, so whoever can change it could change the code anyway.
const cacheFile = `${file}.${size}-${mtimeMs}-${process.version}.cache`;
const cachedData = attempt(() => fs.readFileSync(cacheFile));
const source = `(function (require, module, __filename) {${fs.readFileSync(file, 'utf8')}\n})`;
const script = new vm.Script(source, { filename: file, cachedData });

// Clients wait for a stdio server to start, and each keeps its own, so theirs are the time and memory that count.
if (process.argv[2] === undefined || process.argv[2] === 'gateway') {
  if (cachedData || !isWritable(__dirname)) setImmediate(keepHeapSmall);
  else learnFromThisRun();
}
script.runInThisContext()(require, module, file);

/** Left alone, V8 lets a busy server hold 50 MB of garbage. */
function keepHeapSmall(): void {
  require('node:v8').setFlagsFromString('--optimize-for-size --semi-space-growth-factor=1');
}

function learnFromThisRun(): void {
  process.once('exit', saveCache);
  setTimeout(() => {
    // The cache comes first, because V8 would reject one that was made under other flags.
    saveCache();
    process.off('exit', saveCache);
    keepHeapSmall();
  }, LEARN_FOR_MS).unref();
}

function saveCache(): void {
  const draft = `${cacheFile}.${process.pid}`;
  attempt(() => {
    fs.writeFileSync(draft, script.createCachedData(), { flush: true });
    fs.renameSync(draft, cacheFile);
  });
}

function isWritable(folder: string): boolean {
  return attempt(() => fs.accessSync(folder, fs.constants.W_OK) ?? true) ?? false;
}

/** The cache only saves time, so nothing about it may fail a run. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
