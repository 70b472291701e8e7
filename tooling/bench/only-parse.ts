// What an import is measured against: the same parser over the same file, keeping nothing.
import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { parse } from 'csv-parse';

const parser = parse();
await pipeline(createReadStream(process.argv[2] ?? ''), parser.resume());
console.log(JSON.stringify({ lines: parser.info.records }));
