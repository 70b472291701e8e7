import { isUtf8 } from 'node:buffer';
import { createReadStream, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import chardet from 'chardet';
import iconv from 'iconv-lite';
import { errorCode } from '../errors.js';
import { FileError } from './file-error.js';

const MAX_BYTES = 256 * 2 ** 20;
/** chardet takes a quarter of a second for each megabyte. */
const SAMPLE_BYTES = 2 ** 18;

const WESTERN = /^(?:ASCII|UTF-8|ISO-8859-1|windows-1252)$/;

/** How .xlsx, .numbers and .ods files begin, and how .xls files do. */
const WORKBOOKS = ['504b0304', 'd0cf11e0'];

const PROBLEMS: Record<string, string> = {
  ENOENT: 'does not exist',
  EACCES: 'cannot be read: permission denied',
  EISDIR: 'is a folder, not a file',
};

/** A text file's contents as UTF-8, whatever it was saved in. A byte-order mark may remain. A guess is told in `notices`. */
export async function readUtf8(file: string, encoding?: string): Promise<{ utf8: Buffer; notices: string[] }> {
  const bytes = await readBytes(file).catch((error) => {
    if (error instanceof FileError) throw error;
    throw new FileError(`${file} ${PROBLEMS[errorCode(error)] ?? `cannot be read (${errorCode(error)})`}.`);
  });
  if (bytes.length === 0) throw new FileError(`${file} is empty.`);
  if (WORKBOOKS.includes(bytes.toString('hex', 0, 4)))
    throw new FileError(`${file} is a workbook or a zip archive, not text. Save it as CSV, or unpack it.`);

  if (!encoding && isUtf8(bytes)) return { utf8: bytes, notices: [] };
  const name: string = encoding ?? chardet.detect(bytes.subarray(0, SAMPLE_BYTES)) ?? 'unknown';
  if (!iconv.encodingExists(name))
    throw new FileError(`The encoding "${name}" cannot be read. Give --encoding a name such as windows-1252.`);
  const isWestern = !encoding && WESTERN.test(name);
  const guess = `The file is not UTF-8, and was read as ${isWestern ? 'windows-1252' : name}. If accents came out wrong, --encoding names another.`;
  return {
    utf8: Buffer.from(isWestern ? decodeMixed(bytes) : iconv.decode(bytes, name)),
    notices: encoding || /^UTF-(?:16|32)/.test(name) ? [] : [guess],
  };
}

/** LibraryThing writes each field as its own source gave it, so one line can hold both UTF-8 and Windows-1252. */
function decodeMixed(bytes: Buffer): string {
  return bytes.toString('latin1').replace(/[\x80-\xff]+/g, (text) => {
    const run = Buffer.from(text, 'latin1');
    return iconv.decode(run, isUtf8(run) ? 'utf8' : 'windows-1252');
  });
}

async function readBytes(file: string): Promise<Buffer> {
  const tooLarge = new FileError(`${file} is larger than the limit of 256 MB. Split it, and import each part.`);
  const stats = statSync(file);
  if (stats.size > MAX_BYTES) throw tooLarge;
  // A pipe has no size to ask for.
  const bytes = await (stats.isFile() ? readFile(file) : buffer(createReadStream(file, { end: MAX_BYTES })));
  if (bytes.length > MAX_BYTES) throw tooLarge;
  return bytes;
}
