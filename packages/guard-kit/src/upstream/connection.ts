import type { CatalogueEntry } from '../catalogue/catalogue.js';
import type { JsonObject } from '../json.js';
import type { ResolvedServer } from '../policy.js';
import { type Listing, listTools } from './list-tools.js';
import type { Link } from './negotiate.js';
import { type CallControls, type Reply, sendCall } from './send-call.js';
import { watchTools } from './watch-tools.js';

export interface ConnectionEvents {
  onListing(listing: Listing): Promise<void>;
  /** The connection closed, whoever closed it. */
  onClose(): void;
}

/** One live link to a server, from its first tool list until it closes. */
export class Connection {
  readonly link: Link;
  readonly #server: ResolvedServer;
  readonly #events: ConnectionEvents;
  readonly #lifetime = new AbortController();
  #lastListing: Promise<unknown> = Promise.resolve();
  #callsInFlight = 0;
  #isRetired = false;

  constructor(link: Link, server: ResolvedServer, events: ConnectionEvents) {
    this.link = link;
    this.#server = server;
    this.#events = events;
    link.client.onclose = () => {
      this.#lifetime.abort();
      events.onClose();
    };
  }

  /** Lists the tools now, and again whenever the server says that they changed. */
  open(signal: AbortSignal): Promise<void> {
    // If a later listing fails, the last good one stands.
    const refresh = (): Promise<void> => this.#list(AbortSignal.timeout(this.#server.startTimeoutMs)).catch(() => {});
    watchTools(this.link.client, refresh, this.#lifetime.signal);
    return this.#list(signal);
  }

  get isOpen(): boolean {
    return !this.#lifetime.signal.aborted;
  }

  async call(entry: CatalogueEntry, args: JsonObject, controls: CallControls): Promise<Reply> {
    this.#callsInFlight++;
    try {
      return await sendCall(this.link, entry, args, this.#server, controls);
    } finally {
      if (--this.#callsInFlight === 0 && this.#isRetired) void this.close();
    }
  }

  /** Closes once the calls in flight have their own answers, which may say that they can be sent again. */
  retire(): void {
    this.#isRetired = true;
    if (this.#callsInFlight === 0) void this.close();
  }

  close(): Promise<void> {
    return this.link.transport.close();
  }

  /** Listings take turns, so that an older one never replaces a newer. */
  #list(signal: AbortSignal): Promise<void> {
    const listed = this.#lastListing.then(async () => {
      const listing = await listTools(this.link.client, this.#server, signal);
      if (!this.#isRetired) await this.#events.onListing(listing);
    });
    this.#lastListing = listed.catch(() => {});
    return listed;
  }
}
