import { type DateReader, toTimestamp } from '@wary-mcp/sqlite-store/csv';

/** One entry of "My Clippings.txt". */
export interface Clipping {
  /** The line that it begins on. */
  row: number;
  heading: string;
  kind: 'highlight' | 'note';
  text: string;
  location?: string;
  /** The first and last location, or page, that it covers. */
  span: [number, number];
  createdAt?: string;
}

// A Kindle writes the second line of an entry in the language that it was set to that day.
const NOTE = /\b(?:not[ea]|notiz|notitie)\b|заметк|笔记|筆記|メモ|메모/i;
const HIGHLIGHT =
  /highlight|clip|marki|marker|surlign|subrayad|evidenzi|destaque|выделен|标注|標註|ハイライト|하이라이트/i;
const BOOKMARK = /bookmark|lesezeichen|signet|marcador|segnalibro|bladwijzer|закладк|书签|書籤|ブックマーク|북마크/i;
const PAGE =
  /(?:page|seite|p[aá]gina|страниц\p{L}*) ([\divxlcdm]+)(?:[-–][\divxlcdm]+)?(?!\p{L})|(\d+)(?:-\d+)? ?(?:页|頁|ページ|페이지)/iu;
const RANGE = /(\d+)(?:(?:[-–]| t\/m )(\d+))?/;
/** It stands in for the text, in any language, once the publisher's limit on copying is reached. */
const LIMIT_NOTICE = /^<[^<>=\n]{10,}>$/;

export const DESCRIPTION = /^[-–—]\s?\S.*\|/;

/** Reads the lines of one entry, or says why it holds nothing to keep. */
export function readClipping(lines: string[], row: number, readDate: DateReader): Clipping | string {
  const [heading = '', description = '', ...body] = lines;
  if (!DESCRIPTION.test(description)) return 'it is not a clipping';
  const bar = description.lastIndexOf('|');
  const [place, date] = [description.slice(0, Math.min(bar, 200)), description.slice(bar + 1)];
  const text = body.join('\n').trim();
  if (BOOKMARK.test(place)) return 'it is a bookmark';
  if (!text) return 'it has no text';

  // What may be the reader's own words is private, so a language that is not known here yields notes.
  const kind = !NOTE.test(place) && HIGHLIGHT.test(place) ? 'highlight' : 'note';
  if (!NOTE.test(place) && LIMIT_NOTICE.test(text))
    return "it is the Kindle's notice that the clipping limit was reached";
  const moment = readDate(date, row);
  return { row, heading, kind, text, ...placeOf(place), createdAt: moment && toTimestamp(moment) };
}

function placeOf(place: string): Pick<Clipping, 'location' | 'span'> {
  const [onPage = '', before, after] = PAGE.exec(place) ?? [];
  const page = before ?? after;
  const [, first, last] = RANGE.exec(place.replace(onPage, '')) ?? [];
  // Older Kindles shorten 1234-1236 to 1234-36.
  const end = first && last ? first.slice(0, Math.max(0, first.length - last.length)) + last : first;
  const parts = [page && `page ${page}`, first && `location ${first === end ? first : `${first}-${end}`}`];
  const start = Number(first ?? page) || 0;
  return { location: parts.filter(Boolean).join(', ') || undefined, span: [start, Math.max(start, Number(end) || 0)] };
}
