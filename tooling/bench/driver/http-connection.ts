import { connect, type Socket } from 'node:net';

export interface HttpResponse {
  status: number;
  head: string;
  body: string;
}

interface Reading {
  resolve(response: HttpResponse): void;
  reject(error: Error): void;
  head?: string;
  body: Buffer[];
  bytesWanted: number;
  isChunked: boolean;
  sawLastChunk: boolean;
}

/** HTTP/1.1 on a bare keep-alive socket. Node's own client would cost more than the gateways being measured. */
export class HttpConnection {
  readonly socket: Socket;
  #leftover: Buffer | undefined;
  #reading: Reading | undefined;

  constructor(port: number) {
    this.socket = connect({ host: '127.0.0.1', port, noDelay: true })
      .on('data', (chunk) => this.#read(chunk))
      .on('error', (error) => this.#reading?.reject(error))
      .on('close', () => this.#reading?.reject(new Error('The connection closed.')));
  }

  request(raw: string): Promise<HttpResponse> {
    this.socket.write(raw);
    return new Promise((resolve, reject) => {
      this.#reading = { resolve, reject, body: [], bytesWanted: 0, isChunked: false, sawLastChunk: false };
    });
  }

  #read(chunk: Buffer): void {
    const data = this.#leftover ? Buffer.concat([this.#leftover, chunk]) : chunk;
    const reading = this.#reading;
    let at = 0;
    while (reading && this.#reading) {
      const taken = Math.min(reading.bytesWanted, data.length - at);
      if (taken > 0) reading.body.push(data.subarray(at, at + taken));
      at += taken;
      reading.bytesWanted -= taken;
      if (reading.bytesWanted > 0) break;
      if (reading.head !== undefined && !reading.isChunked) {
        this.#finish(reading);
        break;
      }

      const separator = reading.head === undefined ? '\r\n\r\n' : '\r\n';
      const end = data.indexOf(separator, at);
      if (end === -1) break;
      this.#takeLine(reading, data.toString('latin1', at, end));
      at = end + separator.length;
    }
    this.#leftover = at < data.length ? data.subarray(at) : undefined;
  }

  #takeLine(reading: Reading, line: string): void {
    if (reading.head === undefined) {
      reading.head = line;
      reading.isChunked = /^transfer-encoding: *chunked/im.test(line);
      reading.bytesWanted = Number(/^content-length: *(\d+)/im.exec(line)?.[1] ?? 0);
    } else if (reading.sawLastChunk) {
      this.#finish(reading);
    } else if (line) {
      reading.bytesWanted = Number.parseInt(line, 16);
      reading.sawLastChunk = reading.bytesWanted === 0;
    }
  }

  #finish({ resolve, head = '', body }: Reading): void {
    this.#reading = undefined;
    resolve({
      status: Number(head.slice(9, 12)),
      head,
      body: String(body.length === 1 ? body[0] : Buffer.concat(body)),
    });
  }
}
