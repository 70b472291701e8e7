import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { ledgerOf } from '@wary-mcp/guard-kit/ledger';
import type { FastifyInstance } from 'fastify';
import { addChatRoutes } from '../chat/routes.js';
import type { Locations } from '../config/locations.js';
import { errorCode, UsageError } from '../errors.js';
import { addMcpRoute } from '../gateway/http.js';
import { type Host, withHost } from '../host.js';
import { Api } from '../http/api.js';
import { createApp } from '../http/app.js';
import { loadTokens } from '../http/tokens.js';
import { consoleLink } from '../operator/console-link.js';
import { addConsolePage, addConsoleRoutes } from '../operator/console-routes.js';
import { addLedgerRoutes } from '../operator/ledger-routes.js';
import { addLiveApprovals } from '../operator/live-approvals.js';
import { addStatusRoutes } from '../operator/status-route.js';
import { headline } from '../operator/status-text.js';
import { addToolRoutes } from '../operator/tool-routes.js';
import { welcome } from '../operator/welcome.js';
import { pasteable } from '../terminal/command-line.js';
import { print } from '../terminal/output.js';
import { table } from '../terminal/table.js';

interface Address {
  host: string;
  port: number;
}

const LOOPBACK = ['127.0.0.1', 'localhost', '::1'];
const DRAIN_MS = 20_000;

export function serve(locations: Locations, address: Address): Promise<void> {
  // Before the guard is made, so that it knows them as secrets.
  const tokens = loadTokens(locations.dataDir);
  return withHost(locations, async (host) => {
    const { guard, config, stopping } = host;
    if (!LOOPBACK.includes(address.host) && config.serve.allowedHosts.length === 0) {
      throw new UsageError(
        `To listen on ${address.host}, name the hosts that clients will use under "serve.allowedHosts" in the policy.`,
      );
    }
    const app = createApp(tokens, config.serve);
    addMcpRoute(app, guard, config.serve.maxBodyBytes);
    const api = new Api(app);
    addStatusRoutes(api, guard);
    addChatRoutes(api, host);
    addLedgerRoutes(api, ledgerOf(host.db));
    addLiveApprovals(app, api, ledgerOf(host.db));
    addToolRoutes(api, guard, locations.frozen ?? false);
    addConsoleRoutes(api, host, tokens, locations);
    addConsolePage(app);

    const port = await listen(app, address, locations);
    guard.start();
    const name = LOOPBACK.includes(address.host) ? address.host.replace('::1', '[::1]') : config.serve.allowedHosts[0];
    const origin = `http://${name}:${port}`;
    print(welcome(locations, origin, tokens.clientTokenFile, await consoleLink(host.db, origin)));
    void guard
      .status()
      .then((servers) => stopping.aborted || print(['Servers:', ...table(servers.map(headline), '  ')].join('\n')));

    if (!stopping.aborted) await once(stopping, 'abort');
    await drain(app, host);
  });
}

async function listen(app: FastifyInstance, { host, port }: Address, locations: Locations): Promise<number> {
  try {
    await app.listen({ host, port });
    return (app.server.address() as AddressInfo).port;
  } catch (error) {
    if (errorCode(error) !== 'EADDRINUSE') throw error;
    throw new Error(
      `Port ${port} is in use. To take any free port:\n  ${pasteable(locations, 'serve', '--port', '0')}`,
    );
  }
}

/** Lets the calls in flight finish. Past the limit their servers are stopped, which answers them as `unavailable`. */
async function drain(app: FastifyInstance, { guard }: Host): Promise<void> {
  const giveUp = setTimeout(
    () => void guard.close().then(() => setTimeout(() => app.server.closeAllConnections(), 100)),
    DRAIN_MS,
  );
  // A keep-alive connection becomes idle only after its last call is answered, so one sweep is not enough.
  const sweep = setInterval(() => app.server.closeIdleConnections(), 20);
  await app.close();
  clearInterval(sweep);
  clearTimeout(giveUp);
}
