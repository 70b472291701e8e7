import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import * as z from 'zod';
import { IDENTITY } from '../identity.js';
import { refusal, refuse } from './refuse.js';

export interface Route<Path, Query, Body, Response> {
  method: 'GET' | 'POST' | 'DELETE';
  url: string;
  summary: string;
  /** It needs no token. */
  isPublic?: boolean;
  /** It needs the operator token. */
  isOperators?: boolean;
  path?: z.ZodType<Path>;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  response: z.ZodType<Response>;
  /** It can answer with server-sent events instead. */
  streams?: boolean;
  /** Gives nothing if it has answered by itself. */
  handle(
    input: { path: Path; query: Query; body: Body },
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<Response | undefined>;
}

/** Adds routes whose zod schemas both check each request and describe the route at `/openapi.json`. */
export class Api {
  readonly #app: FastifyInstance;
  readonly #routes: Route<unknown, unknown, unknown, unknown>[] = [];

  constructor(app: FastifyInstance) {
    this.#app = app;
    app.get('/openapi.json', { config: { isPublic: true } }, () => describeApi(this.#routes));
  }

  route<Path, Query, Body, Response>(route: Route<Path, Query, Body, Response>): void {
    const anything = z.any().optional();
    const { method, url, isPublic, isOperators, path = anything, query = anything, body = anything } = route;
    const input = z.object({ path, query, body });
    this.#routes.push(route);
    this.#app.route({
      method,
      url,
      config: { isPublic, isOperators },
      async handler(request, reply) {
        // PostgreSQL would answer a NUL with an error, where SQLite finds nothing.
        if (request.url.includes('%00')) {
          refuse(reply, 400, 'The address holds a NUL character.');
          return reply;
        }
        const parsed = input.safeParse({ path: request.params, query: request.query, body: request.body });
        if (!parsed.success)
          refuse(
            reply,
            400,
            parsed.error.issues
              .map((issue) => `${issue.path.join('.')}: ${issue.message}`)
              .join('; ')
              .slice(0, 1000),
          );
        const answer = parsed.success
          ? await route.handle(parsed.data as Parameters<typeof route.handle>[0], request, reply)
          : undefined;
        return answer === undefined ? reply : route.response.parse(answer);
      },
    });
  }
}

function describeApi(routes: Route<unknown, unknown, unknown, unknown>[]): object {
  const paths: Record<string, object> = {};
  for (const { method, url, summary, isPublic, isOperators, path, query, body, response, streams } of routes) {
    const answers = { ...asJson(response), ...(streams && { 'text/event-stream': { schema: { type: 'string' } } }) };
    const template = url.replace(/:(\w+)/g, '{$1}');
    paths[template] = {
      ...paths[template],
      [method.toLowerCase()]: {
        summary: isOperators ? `${summary} It needs an operator token.` : summary,
        security: isPublic ? [] : [{ token: [] }],
        parameters: [...parameters('path', path), ...parameters('query', query)],
        requestBody: body && { required: true, content: asJson(body) },
        responses: {
          200: { description: 'Done.', content: answers },
          default: { description: 'Refused or failed.', content: asJson(refusal) },
        },
      },
    };
  }
  const securitySchemes = { token: { type: 'http', scheme: 'bearer' } };
  return {
    openapi: '3.1.0',
    info: { title: 'Wary', version: IDENTITY.version },
    paths,
    components: { securitySchemes },
  };
}

const asJson = (schema: z.ZodType): object => ({
  'application/json': { schema: z.toJSONSchema(schema, { io: 'input' }) },
});

function parameters(place: 'path' | 'query', schema: z.ZodType | undefined): object[] {
  const { properties = {}, required = [] } = schema ? z.toJSONSchema(schema, { io: 'input' }) : {};
  return Object.entries(properties).map(([name, each]) => ({
    name,
    in: place,
    required: required.includes(name),
    schema: each,
  }));
}
