import type { ImportReport } from '@wary-mcp/sqlite-store/csv';
import type { Incoming } from '../../model/incoming.js';

/** A file's books, with a report that so far has its format, and what could not be read. */
export interface ReadFile extends Incoming {
  report: ImportReport;
}
