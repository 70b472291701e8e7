export interface PageRequest {
  limit: number;
  cursor?: string;
}

export interface Page<Item> {
  items: Item[];
  total: number;
  /** Where to go on after showing only the first `count` items, if anything is left. */
  cursorAfter(count: number): string | undefined;
}
