import { ledgerMigrations } from '@wary-mcp/guard-kit/ledger';
import { type Migration, sqlMigration } from '@wary-mcp/sqlite-store';

const COUNT_NEW = 'insert into order_counts values (new.status, 1) on conflict do update set orders = orders + 1;';
const INDEX_NEW =
  'insert or replace into customers (rowid, customer, email) values (new.number, new.customer, new.email);';

export const migrations: Migration[] = [
  ...ledgerMigrations,
  sqlMigration('001-orders', [
    'create table identity (id text not null) strict',
    'insert into identity values (lower(hex(randomblob(16))))',

    `create table orders (
      number integer primary key,
      id text not null unique,
      status text not null check (status in ('pending', 'shipped', 'cancelled', 'closed')),
      customer text not null,
      email text,
      placed_at text not null,
      currency text not null,
      total_minor integer not null,
      cancelled_at text,
      items text not null
    ) strict`,
    'create index orders_by_time on orders (placed_at)',
    'create index orders_by_status on orders (status, placed_at)',

    // Counting rows takes time in proportion to them, and every list page gives a total.
    'create table order_counts (status text primary key, orders integer not null) strict, without rowid',
    `create virtual table customers using fts5 (
      customer, email, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
    )`,
    `create trigger order_added after insert on orders begin ${COUNT_NEW} ${INDEX_NEW} end`,
    `create trigger customer_changed after update of customer, email on orders begin ${INDEX_NEW} end`,
    `create trigger status_changed after update of status on orders begin
      update order_counts set orders = orders - 1 where status = old.status; ${COUNT_NEW}
    end`,

    `create table outbox (
      position integer primary key,
      id text not null unique,
      type text not null,
      order_id text not null references orders (id),
      created_at text not null,
      attempts integer not null default 0,
      next_attempt_at text not null,
      last_error text,
      done_at text,
      body text not null
    ) strict`,
    'create index outbox_by_order on outbox (order_id)',
    'create index outbox_waiting on outbox (position) where done_at is null',
  ]),
  sqlMigration('002-imports', [
    // A file's total may be unreadable, and SQLite cannot drop "not null" from a column.
    'alter table orders rename column total_minor to old_total',
    'alter table orders add column total_minor integer',
    'update orders set total_minor = old_total',
    'alter table orders drop column old_total',
    ...['reference', 'shop_status', 'source', 'exported_at', 'imported_at'].map(
      (name) => `alter table orders add column ${name} text`,
    ),
  ]),
];
