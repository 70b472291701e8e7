import { defineTool } from '@wary-mcp/contract-kit';
import * as z from 'zod';
import type { Library } from '../library/library.js';
import { recordKind } from '../model/problem.js';
import { TOOL } from '../model/tool-names.js';

export const restore = defineTool({
  name: TOOL.restore,
  title: 'Restore from the trash',
  description:
    'Brings back a deleted book, shelf or note. For a note or a book that is not deleted, it brings back the text or review that was ' +
    'last replaced, and puts the current one in the trash. To see the trash, pass trash: true to the tools that list.',
  effect: 'add',
  input: z.object({
    kind: recordKind.describe('What to restore. Replaced texts and reviews are notes.'),
    id: z.int().min(1).describe('Its id.'),
  }),
  output: z.object({
    kind: recordKind,
    id: z.number(),
    restored: z.enum(['record', 'earlier_text', 'nothing']),
    message: z.string(),
  }),
  run: ({ kind, id }, library: Library) => library.restore(kind, id),
  text: ({ message }) => message,
});
