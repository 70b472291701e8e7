#!/usr/bin/env node
// Every app's `dist/cli.js`. It runs `main.js` with V8's compiled code from an earlier run, which takes a third off a
// start. Node's own compile cache is missing in Node 20, and holds none of the functions that are compiled on first use.
import fs = require('node:fs');
import path = require('node:path');
import vm = require('node:vm');

const SETTLED_MS = 500;

const file = path.join(__dirname, 'main.js');
const { size, mtimeMs } = fs.statSync(file);
// It lies beside the code, so whoever can change it could change the code anyway.
const cacheFile = `${file}.${size}-${mtimeMs}-${process.version}.cache`;
const cachedData = attempt(() => fs.readFileSync(cacheFile));

const source = `(function (require, module, __filename) {${fs.readFileSync(file, 'utf8')}\n})`;
const script = new vm.Script(source, { filename: file, cachedData });
// It is a server on stdio whose start clients wait for, so that is the run to learn from.
const isStdioServer = process.argv[2] === undefined || process.argv[2] === 'gateway';
let wantsCache = isStdioServer && !cachedData;
process.once('exit', saveCache);
setTimeout(() => {
  // The cache comes first, because V8 would reject one that was made under other flags.
  saveCache();
  // Every client keeps its own stdio server, so theirs is the memory that adds up. This saves each 40 MB of garbage.
  if (isStdioServer) require('node:v8').setFlagsFromString('--optimize-for-size');
}, SETTLED_MS).unref();

script.runInThisContext()(require, module, file);

function saveCache(): void {
  if (!wantsCache) return;
  wantsCache = false;
  const draft = `${cacheFile}.${process.pid}`;
  attempt(() => {
    fs.writeFileSync(draft, script.createCachedData(), { flush: true });
    fs.renameSync(draft, cacheFile);
  });
}

/** The cache only saves time, and an installed package may well be read-only. */
function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
