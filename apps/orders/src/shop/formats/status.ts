import { nameOf } from '@wary-mcp/sqlite-store/csv';
import type { Status } from '../../model/order.js';
import { type OrderFormat, type OrderRow, plainTable } from './declarations.js';

const OPEN_PAYMENTS = new Set(['paid', 'pending', 'authorized', 'partiallypaid', 'partiallyrefunded', 'unpaid']);

/** WooCommerce stores `wc-processing`, and its exports may or may not keep the prefix. */
export const statusKey = (words: string): string => nameOf(words.replace(/^\s*wc-/i, ''));

/** An order is `pending` only if every one of its rows and columns agrees that it is open and wholly unshipped. */
export function statusOf(rows: OrderRow[], { statuses, cells }: OrderFormat): { status: Status; shopStatus?: string } {
  const words = new Set<string>();
  const said = new Set<Status>();
  let [isNamed, hasPayment] = [false, false];
  for (const { cells: row } of rows) {
    const { payment, status, fulfilment, shippedOn, cancelledOn } = row;
    for (const each of [payment, status]) if (each) words.add(each.trim());
    if (status) said.add(statuses.get(statusKey(status)) ?? 'closed');
    if (fulfilment)
      said.add(statuses.get(statusKey(fulfilment)) ?? plainTable.statuses.get(statusKey(fulfilment)) ?? 'closed');
    if (payment && !OPEN_PAYMENTS.has(nameOf(payment))) said.add('closed');
    if (shippedOn) said.add('shipped');
    if (cancelledOn) said.add('cancelled');
    isNamed ||= status !== undefined || (!cells?.status && fulfilment !== undefined);
    hasPayment ||= payment !== undefined;
    if (!status && !cells?.status && fulfilment) words.add(fulfilment.trim());
  }
  if (!isNamed || (cells?.payment && !hasPayment)) said.add('closed');
  const status = (['cancelled', 'shipped', 'closed'] as const).find((each) => said.has(each)) ?? 'pending';
  return { status, shopStatus: [...words].join(', ') || undefined };
}
