// A client waits for the server to start, so with no command nothing of the command line is loaded.
if (process.argv.length > 2) void import('./commands/program.js').then(({ runCommand }) => runCommand());
else void import('./tools/server.js').then(({ serveOrders }) => serveOrders());
