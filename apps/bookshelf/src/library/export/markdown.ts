import type { Read } from '../../model/book.js';
import type { ExportedNote } from '../../model/export-file.js';
import type { Layout } from './layout.js';

/** Text stays text: it can start no link, image, tag, heading or list. */
function escaped(text: string): string {
  return text
    .replace(/[\\`*_[\]<>|~#]|&(?=#?\w+;)/g, '\\$&')
    .replace(/^[ \t]+/gm, '')
    .replace(/^[-+=]/gm, '\\$&')
    .replace(/^(\d+)([.)])/gm, '$1\\$2');
}

const inline = (text: string): string => escaped(text.replace(/\s+/g, ' '));

function readText({ startedOn, finishedOn, outcome }: Read): string {
  const end = outcome === 'reading' ? 'under way' : `${outcome} ${finishedOn ?? 'on an unknown date'}`;
  return startedOn ? `started ${startedOn}, ${end}` : end;
}

function noteText({ kind, text, location, private: isPrivate }: ExportedNote): string {
  const label = isPrivate ? `Private ${kind}` : kind === 'note' ? 'Note' : 'Highlight';
  return passage(`**${label}**${location ? ` (${inline(location)})` : ''}`, text);
}

const passage = (label: string, text: string): string => `${label}\n\n${escaped(text).replace(/^/gm, '> ')}`;

export const markdown: Layout = {
  head: () => '# Bookshelf\n',
  book({ book, notes }) {
    const facts = {
      By: [book.author, ...book.otherAuthors].join(', '),
      Series: book.series && `${book.series}${book.seriesNumber === undefined ? '' : `, ${book.seriesNumber}`}`,
      Published: book.year,
      Pages: book.pages,
      ISBN: book.isbn,
      Shelf: book.shelf,
      Tags: book.tags.join(', '),
      Status: `${book.status.replace('_', ' ')}${book.progress ? `, at ${book.progress}%` : ''}`,
      Reads: book.reads.map(readText).join('; '),
      Rating: book.rating && `${book.rating} of 5`,
      Added: book.addedAt.slice(0, 10),
    };
    const list = Object.entries(facts).flatMap(([name, value]) => (value ? `- ${name}: ${inline(String(value))}` : []));
    const review = book.review ? [passage('**Review**', book.review)] : [];
    return `\n${[`## ${inline(book.title)}`, list.join('\n'), ...review, ...notes.map(noteText)].join('\n\n')}\n`;
  },
  tail: '',
};
