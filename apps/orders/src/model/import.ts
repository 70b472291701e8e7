import type { Order, Status } from './order.js';

/** What a person may name a column for. */
export const FIELDS = [
  'id',
  'status',
  'customer',
  'email',
  'date',
  'currency',
  'total',
  'item',
  'quantity',
  'price',
] as const;
export type Field = (typeof FIELDS)[number];

/** What a person may say about a file of orders. */
export interface OrderHints {
  map?: Partial<Record<Field, string>>;
  /** What the shop's own words mean here. */
  status?: [words: string, meaning: Status][];
  currency?: string;
}

/** What a file says about an order. What it is silent on, or says unreadably, is undefined. */
export type IncomingOrder = Partial<Omit<Order, 'exportedAt' | 'importedAt'>> &
  Pick<Order, 'id' | 'status'> & { row: number; email?: string };
