import { localhostAllowedHostnames, validateHostHeader, validateOriginHeader } from '@modelcontextprotocol/server';
import type { FastifyInstance } from 'fastify';
import type { ServeSettings } from '../config/schema.js';
import { rateLimit } from './rate-limit.js';
import { refuse } from './refuse.js';
import type { Principal, Tokens } from './tokens.js';

declare module 'fastify' {
  interface FastifyRequest {
    principal: Principal;
  }
  interface FastifyContextConfig {
    /** The route needs no token. */
    isPublic?: boolean;
    isOperators?: boolean;
  }
}

/** Checks Host, Origin, token and rate on every route, before any of the body is read. */
export function checkAccess(app: FastifyInstance, tokens: Tokens, settings: ServeSettings): void {
  const hosts = [...localhostAllowedHostnames(), ...settings.allowedHosts];
  const secondsToWait = rateLimit(settings.callsPerMinute);
  // Parsing the header costs more than all the other checks together, and it hardly ever changes.
  let lastGoodHost = 'localhost';

  app.decorateRequest('principal');
  app.addHook('onRequest', (request, reply, done) => {
    const { host = '', origin, authorization = '' } = request.headers;
    if (host !== lastGoodHost && !validateHostHeader(host, hosts).ok) {
      return refuse(reply, 403, 'This Host is not one of the allowed hosts.');
    }
    lastGoodHost = host;
    if (!validateOriginHeader(origin, hosts).ok) return refuse(reply, 403, 'This Origin is not allowed.');

    const token = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    const principal = token === undefined ? undefined : tokens.find(token);
    if (!principal) {
      if (request.routeOptions.config.isPublic) return done();
      const problem = token ? 'This token is not valid.' : 'Send a token as "Authorization: Bearer TOKEN".';
      return refuse(reply.header('www-authenticate', 'Bearer'), 401, problem);
    }

    // Fastify builds `routeOptions` anew each time it is read, so calls to /mcp are spared it.
    if (request.url !== '/mcp' && request.routeOptions.config.isOperators && principal.role !== 'operator') {
      return refuse(reply, 403, 'This needs the operator token.');
    }
    const wait = secondsToWait(principal.name);
    if (wait > 0) {
      return refuse(
        reply.header('retry-after', wait),
        429,
        `Over the limit of ${settings.callsPerMinute} requests a minute.`,
      );
    }
    request.principal = principal;
    done();
  });
}
