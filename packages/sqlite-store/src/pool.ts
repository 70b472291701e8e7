import { Connection } from './connection.js';

/** A connection in a transaction. `release` rolls back whatever was not committed. */
export interface Lease {
  connection: Connection;
  release(): void;
}

/** The connections to one file: a writer that callers take in turn, and readers that never wait for it. */
export class Pool {
  readonly path: string;
  readonly writer: Connection;
  readonly #idleReaders: Connection[] = [];
  #lastInQueue: Promise<void> = Promise.resolve();
  #closed = false;

  constructor(path: string) {
    this.path = path;
    this.writer = new Connection(path);
  }

  /** A `durable` transaction is synced to the disk, and what it deletes is scrubbed from the write-ahead log too. */
  async beginWrite(timeoutMs: number, durable = false): Promise<Lease> {
    const deadline = performance.now() + timeoutMs;
    const ahead = this.#lastInQueue;
    let letNextIn!: () => void;
    this.#lastInQueue = new Promise((resolve) => {
      letNextIn = resolve;
    });
    await ahead;
    let restore = (): void => {};
    const giveBack = (): void => {
      try {
        restore();
      } finally {
        letNextIn();
      }
    };
    try {
      if (durable) restore = this.writer.makeDurable();
      await this.writer.execWhenFree('begin immediate', deadline);
    } catch (error) {
      giveBack();
      throw error;
    }
    return lease(this.writer, giveBack);
  }

  beginRead(): Lease {
    const reader = this.#takeReader();
    reader.exec('pragma query_only = on; begin');
    return lease(reader, () => {
      reader.exec('pragma query_only = off');
      this.#putBack(reader);
    });
  }

  withReader<Result>(read: (reader: Connection) => Result): Result {
    const reader = this.#takeReader();
    try {
      return read(reader);
    } finally {
      this.#putBack(reader);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#lastInQueue;
    for (const reader of this.#idleReaders.splice(0)) reader.close();
    this.writer.close();
  }

  #takeReader(): Connection {
    return this.#idleReaders.pop() ?? new Connection(this.path);
  }

  #putBack(reader: Connection): void {
    if (this.#closed) reader.close();
    else this.#idleReaders.push(reader);
  }
}

function lease(connection: Connection, giveBack: () => void): Lease {
  return {
    connection,
    release() {
      try {
        connection.rollBack();
      } finally {
        giveBack();
      }
    },
  };
}
