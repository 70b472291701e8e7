import { once } from 'node:events';
import http from 'node:http';
import { onTestFinished } from 'vitest';

/** A proxy on loopback. For each request, `route` gives the origin to pass it on to, and any headers to add. */
export async function startRelay(route) {
  const relay = http.createServer((request, response) => {
    const { origin, headers } = route();
    const options = { method: request.method, headers: { ...request.headers, ...headers } };
    const onward = http.request(origin + request.url, options, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
    });
    response.on('close', () => onward.destroy());
    request.pipe(onward.on('error', () => response.destroy()));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${relay.address().port}`;
}
