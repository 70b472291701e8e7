import Fastify, { type FastifyError, type FastifyInstance } from 'fastify';
import type { ServeSettings } from '../config/schema.js';
import { tell } from '../terminal/output.js';
import { checkAccess } from './access.js';
import { refuse } from './refuse.js';
import type { Tokens } from './tokens.js';

/** The HTTP server that every door adds its routes to. */
export function createApp(tokens: Tokens, settings: ServeSettings): FastifyInstance {
  const app = Fastify({
    bodyLimit: settings.maxBodyBytes,
    requestTimeout: 60_000,
  });
  app.removeAllContentTypeParsers();
  // Fastify's own parser refuses an empty body, and a key named __proto__, which to us is only data to pass on.
  app.addContentTypeParser('application/json', { parseAs: 'string' }, (_, text, done) => {
    let body: unknown;
    try {
      body = text === '' ? null : JSON.parse(String(text));
    } catch {
      return done(Object.assign(new Error('Not JSON.'), { statusCode: 400 }));
    }
    done(null, body);
  });
  checkAccess(app, tokens, settings);

  app.setNotFoundHandler((_, reply) =>
    refuse(reply, 404, 'There is nothing here. MCP is served at /mcp, and the console at /.'),
  );
  app.setErrorHandler<FastifyError>(({ statusCode = 500, message }, _, reply) => {
    if (statusCode === 400) return refuse(reply, 400, 'The body is not valid JSON.', { code: -32700 });
    if (statusCode === 413) return refuse(reply, 413, `The body is over the limit of ${settings.maxBodyBytes} bytes.`);
    if (statusCode === 415) return refuse(reply, 415, 'Send the body as application/json.');
    tell(`A request failed: ${message}`);
    return refuse(reply, 500, 'Wary failed to handle this request.', { code: -32603 });
  });
  return app;
}
