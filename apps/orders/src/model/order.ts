import * as z from 'zod';
import { formatMoney } from './money.js';

/** An id becomes part of a file name, so nothing outside this pattern gets past the edge. */
export const orderId = z
  .string()
  .min(1)
  .max(65)
  .regex(/^#?[A-Za-z0-9-]{1,64}$/, 'must be 1 to 64 ASCII letters, digits or hyphens')
  .overwrite((id) => id.replace(/^#/, ''))
  .describe("The order's id, such as ORD-1001. A leading # is dropped.");

export const status = z.enum(['pending', 'shipped', 'cancelled', 'closed']);
export type Status = z.infer<typeof status>;

const minorUnits = z.number().describe("In the currency's minor units, such as cents.");

/** An order as an assistant may see it. It has no field for an address or a phone number. */
export const order = z.object({
  id: z.string(),
  status,
  customer: z.string(),
  placedAt: z.string(),
  currency: z.string(),
  totalMinor: minorUnits,
  items: z.array(z.object({ name: z.string(), quantity: z.number(), unitPriceMinor: minorUnits })),
  cancelledAt: z.string().optional(),
});
export type Order = z.infer<typeof order>;

export const listedOrder = order.omit({ items: true });
export type ListedOrder = z.infer<typeof listedOrder>;

/** Where permission to cancel a pending order stands. */
export const standing = z.object({
  state: z.enum(['none', 'requested', 'partly_approved', 'approved', 'denied']),
  until: z.string().optional(),
  reason: z.string().optional(),
});
export type Standing = z.infer<typeof standing>;

export const orderView = order.extend({
  approval: standing.optional(),
  shopTold: z.boolean().optional().describe('For an order that was cancelled here: whether the shop knows yet.'),
});
export type OrderView = z.infer<typeof orderView>;

export interface OrderFilter {
  status?: Status;
  customer?: string;
  /** UTC days, both included. */
  from?: string;
  to?: string;
}

/** Customers write their own names, so one stays on its line and cannot pass for ours. */
const inline = (text: string, limit: number): string =>
  JSON.stringify([...text].length > limit ? `${[...text].slice(0, limit).join('')}…` : text);

export function orderLine(
  { id, status, customer, placedAt, totalMinor, currency }: ListedOrder,
  nameChars = 40,
): string {
  return `${id}: ${status}, ${formatMoney(totalMinor, currency)}, placed ${placedAt.slice(0, 16)}Z by ${inline(customer, nameChars)}`;
}

export function orderText(whole: Order): string {
  const items = whole.items.map(
    ({ name, quantity, unitPriceMinor }) =>
      `  ${quantity} x ${inline(name, 500)} at ${formatMoney(unitPriceMinor, whole.currency)}`,
  );
  return [orderLine(whole, 500), ...items].join('\n');
}
