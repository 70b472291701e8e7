import { defineTool } from '@wary-mcp/contract-kit';
import * as z from 'zod';
import type { Library } from '../library/library.js';
import { calendarYear } from '../model/inputs.js';
import { stats, statsText } from '../model/stats.js';
import { TOOL } from '../model/tool-names.js';
import { pageText } from './paging.js';

export const getStats = defineTool({
  name: TOOL.getStats,
  title: 'Get reading statistics',
  description:
    'Gives books by status, books and pages finished by year and in the latest 12 months with any, finishes with no date, ratings ' +
    'and top authors. A re-read counts again.',
  effect: 'read',
  input: z.object({ year: calendarYear.optional().describe('Limit finishes, ratings and authors to this year.') }),
  output: stats,
  run: ({ year }, library: Library) => library.getStats(year),
  text: (figures, { year }) => pageText(statsText(figures, year).split('\n'), {}, undefined),
});
