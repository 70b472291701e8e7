import type { OrderRow } from './declarations.js';

export type Line = Pick<OrderRow['cells'], 'item' | 'quantity' | 'price' | 'lineTotal'>;

const KEYS: Record<string, keyof Line> = { name: 'item', quantity: 'quantity', qty: 'quantity', total: 'lineTotal' };

/** The items that WooCommerce's exporters pack into a cell, as `name:Mug|quantity:2|total:29.00` or as JSON. */
export function unpack({ lists }: OrderRow): Line[] {
  return lists.packedItems?.flatMap((cell) => itemsIn(cell.trim()).map(lineOf)) ?? [];
}

type Pairs = [key: string, value: unknown][];

function itemsIn(cell: string): Pairs[] {
  if (/^[[{]/.test(cell)) {
    try {
      return [JSON.parse(cell)].flat().map((item) => Object.entries(item));
    } catch {
      // It is a name that begins with a bracket.
    }
  }
  if (!/(?:^|\|)name:/.test(cell)) return [[['name', cell]]];
  // A name may itself hold either separator, so only one that a key follows counts.
  return cell
    .split(/;(?=(?:id|name):)/)
    .map((item) =>
      item
        .split(/\|(?=\w[\w -]{0,60}:)/)
        .map((pair) => [pair.slice(0, pair.indexOf(':')), pair.slice(pair.indexOf(':') + 1)]),
    );
}

function lineOf(pairs: Pairs): Line {
  const line: Line = {};
  for (const [key, value] of pairs) {
    const field = Object.hasOwn(KEYS, key) ? KEYS[key] : undefined;
    if (field && (typeof value === 'string' || typeof value === 'number')) line[field] ??= String(value);
  }
  return line;
}
