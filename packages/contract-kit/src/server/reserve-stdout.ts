import { Writable } from 'node:stream';

let protocol: Writable | undefined;

/**
 * Sends everything written to stdout, by `console.log` too, to stderr instead, and returns the real stdout. `serve`
 * calls it; call it yourself, earlier, before importing something that prints as it loads.
 */
export function reserveStdout(): Writable {
  if (protocol) return protocol;
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr) as typeof stdout.write;
  // A failed write reaches the protocol stream through its callback. A closed stderr must not end the server.
  stdout.on('error', () => {});
  stderr.on('error', () => {});
  protocol = new Writable({ write: (chunk, _, done) => void write(chunk, done) }).setMaxListeners(0);
  return protocol;
}
