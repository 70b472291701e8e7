#!/usr/bin/env node
// A client waits for the server to start, so with no command nothing of the command line is loaded.
if (process.argv.length > 2) await (await import('./commands/program.js')).runCommand();
else (await import('./tools/server.js')).serveBookshelf();

export {};
