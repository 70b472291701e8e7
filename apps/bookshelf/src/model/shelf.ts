import * as z from 'zod';

export const shelf = z.object({
  id: z.number(),
  name: z.string(),
  description: z.string().optional(),
  books: z.number(),
});
export type Shelf = z.infer<typeof shelf>;

export const tagCount = z.object({ name: z.string(), books: z.number() });
export type TagCount = z.infer<typeof tagCount>;
