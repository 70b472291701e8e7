import { stripVTControlCharacters } from 'node:util';
import { label } from '../text/printable.js';

const STDERR_BYTES = 4096;
const STDERR_LINES = 10;

/** What a child said outside the protocol, in bounded memory. For the operator only. */
export class Diagnostics {
  #stderr = Buffer.alloc(0);
  #noisyLines = 0;
  #firstNoise = '';

  addStderr(chunk: Buffer): void {
    this.#stderr = Buffer.concat([this.#stderr, chunk.subarray(-STDERR_BYTES)]).subarray(-STDERR_BYTES);
  }

  addNoise(line: string): void {
    if (this.#noisyLines++ === 0) this.#firstNoise = label(line, 80);
  }

  get stderr(): string[] {
    const lines = stripVTControlCharacters(String(this.#stderr)).split(/[\r\n]+/);
    return lines
      .filter((line) => line.trim())
      .slice(-STDERR_LINES)
      .map((line) => label(line, 300));
  }

  get notes(): string[] {
    if (this.#noisyLines === 0) return [];
    return [
      `noise on stdout: ${this.#noisyLines} line(s) that are not MCP were skipped, such as "${this.#firstNoise}"`,
    ];
  }
}
