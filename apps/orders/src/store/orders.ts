import { type Expression, type ExpressionBuilder, type Selectable, type SqlBool, sql } from 'kysely';
import type { Order, OrderFilter } from '../model/order.js';
import type { OrdersTable, Store, Tables } from './tables.js';

export type NewOrder = Order & { email?: string };

/** A place in the list, which runs newest first. */
export type Position = [placedAt: string, number: number];

const ROWS_PER_INSERT = 500;

function toOrder(row: Selectable<OrdersTable>): Order {
  const { id, status, customer, currency } = row;
  const cancelledAt = row.cancelled_at ?? undefined;
  return {
    id,
    status,
    customer,
    placedAt: row.placed_at,
    currency,
    totalMinor: row.total_minor,
    items: JSON.parse(row.items),
    cancelledAt,
  };
}

export async function findOrder(db: Store, id: string): Promise<Order | undefined> {
  const row = await db.selectFrom('orders').selectAll().where('id', '=', id).executeTakeFirst();
  return row && toOrder(row);
}

export async function insertOrders(db: Store, orders: NewOrder[]): Promise<void> {
  const rows = orders.map(({ id, status, customer, email, placedAt, currency, totalMinor, items, cancelledAt }) => ({
    id,
    status,
    customer,
    currency,
    email: email ?? null,
    items: JSON.stringify(items),
    placed_at: placedAt,
    total_minor: totalMinor,
    cancelled_at: cancelledAt ?? null,
  }));
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await db
      .insertInto('orders')
      .values(rows.slice(start, start + ROWS_PER_INSERT))
      .execute();
  }
}

export async function markCancelled(db: Store, id: string, at: string): Promise<void> {
  await db.updateTable('orders').set({ status: 'cancelled', cancelled_at: at }).where('id', '=', id).execute();
}

export async function listOrderRows(
  db: Store,
  filter: OrderFilter,
  limit: number,
  after?: Position,
): Promise<{ order: Order; position: Position }[]> {
  let query = db
    .selectFrom('orders')
    .selectAll()
    .where((eb) => matches(eb, filter));
  if (after) query = query.where(sql<SqlBool>`(placed_at, number) < (${after[0]}, ${after[1]})`);
  const rows = await query.orderBy('placed_at', 'desc').orderBy('number', 'desc').limit(limit).execute();
  return rows.map((row) => ({ order: toOrder(row), position: [row.placed_at, row.number] }));
}

export async function countOrders(db: Store, filter: OrderFilter = {}): Promise<number> {
  const { status, customer, from, to } = filter;
  const query =
    (customer ?? from ?? to) === undefined
      ? db
          .selectFrom('order_counts')
          .select(db.fn.sum<number>('orders').as('orders'))
          .where((eb) => eb.and({ status }))
      : db
          .selectFrom('orders')
          .select(db.fn.countAll<number>().as('orders'))
          .where((eb) => matches(eb, filter));
  return (await query.executeTakeFirstOrThrow()).orders ?? 0;
}

function matches(
  eb: ExpressionBuilder<Tables, 'orders'>,
  { status, customer, from, to }: OrderFilter,
): Expression<SqlBool> {
  const conditions: Expression<SqlBool>[] = [];
  // With a customer, their few orders are the place to start, so "+" keeps SQLite off the index on status.
  if (status) conditions.push(eb(sql.raw(customer ? '+status' : 'status'), '=', status));
  if (from) conditions.push(eb('placed_at', '>=', from));
  // In a timestamp a "T" follows the day, so this takes in the whole of it.
  if (to) conditions.push(eb('placed_at', '<', `${to}U`));
  if (customer)
    conditions.push(eb('number', 'in', sql<number>`(select rowid from customers(${customerQuery(customer)}))`));
  return eb.and(conditions);
}

/** A whole email address, or the starts of words in a name. Everything is quoted, so nothing is an FTS operator. */
function customerQuery(text: string): string {
  const quoted = (words: string): string => `"${words.replace(/["\0]/g, ' ')}"`;
  return text.includes('@')
    ? `email : ^${quoted(text)}`
    : `customer : (${text
        .split(/\s+/)
        .map((word) => `${quoted(word)}*`)
        .join(' ')})`;
}
