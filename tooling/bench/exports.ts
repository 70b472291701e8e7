import { hash } from 'node:crypto';

// Made-up exports with all the columns of the real ones. Every value comes from a hash, so no index is filled in order.

type Cells = Record<string, string | number>;

const GOODREADS =
  'Book Id,Title,Author,Author l-f,Additional Authors,ISBN,ISBN13,My Rating,Average Rating,Publisher,Binding,Number of Pages,' +
  'Year Published,Original Publication Year,Date Read,Date Added,Bookshelves,Bookshelves with positions,Exclusive Shelf,' +
  'My Review,Spoiler,Private Notes,Read Count,Owned Copies';
const ADDRESS = ['Name', 'Street', 'Address1', 'Address2', 'Company', 'City', 'Zip', 'Province', 'Country', 'Phone'];
const SHOPIFY = [
  'Name,Email,Financial Status,Paid at,Fulfillment Status,Fulfilled at,Accepts Marketing,Currency,Subtotal,Shipping,Taxes,Total',
  'Discount Code,Discount Amount,Shipping Method,Created at,Lineitem quantity,Lineitem name,Lineitem price',
  'Lineitem compare at price,Lineitem sku,Lineitem requires shipping,Lineitem taxable,Lineitem fulfillment status',
  ...['Billing', 'Shipping'].flatMap((side) => ADDRESS.map((part) => `${side} ${part}`)),
  'Notes,Note Attributes,Cancelled at,Payment Method,Payment Reference,Refunded Amount,Vendor,Outstanding Balance,Employee',
  'Location,Device ID,Id,Tags,Risk Level,Source,Lineitem discount',
  ...[1, 2, 3, 4, 5].map((tax) => `Tax ${tax} Name,Tax ${tax} Value`),
  'Phone,Receipt Number,Duties,Billing Province Name,Shipping Province Name,Payment ID,Payment Terms Name',
  'Next Payment Due At,Payment References',
].join(',');

function csv(
  header: string,
  count: number,
  rowsOf: (serial: number, pick: (below: number) => number) => Cells[],
): string {
  const columns = header.split(',');
  const cell = (value: string | number = ''): string =>
    /[",\n]/.test(`${value}`) ? `"${`${value}`.replaceAll('"', '""')}"` : `${value}`;
  const lines = Array.from({ length: count }, (_, serial) => {
    let draw = 0;
    const pick = (below: number): number => hash('md5', `${serial} ${draw++}`, 'buffer').readUInt32BE() % below;
    return rowsOf(serial, pick).map((row) => `${columns.map((column) => cell(row[column])).join(',')}\n`);
  });
  return `${header}\n${lines.flat().join('')}`;
}

const SYLLABLES = 'ka lo mi ren tha sol ve dun or is an bel cor du é fa gil hom ur wyn'.split(' ');
const word = (serial: number): string =>
  [...serial.toString(20)].map((digit) => SYLLABLES[Number.parseInt(digit, 20)]).join('');
const day = (days: number): string => new Date(Date.UTC(2012, 0, days)).toISOString().slice(0, 10);

function isbn(serial: number): string {
  const twelve = `978${String((serial * 7919) % 1e9).padStart(9, '0')}`;
  const sum = [...twelve].reduce((total, digit, at) => total + Number(digit) * (at % 2 ? 3 : 1), 0);
  return twelve + ((10 - (sum % 10)) % 10);
}

/** A fifth have no ISBN, a quarter a series, a tenth a review and a twentieth a private note. */
export function goodreadsExport(books: number): string {
  return csv(GOODREADS, books, (serial, pick) => {
    const words = (count: number): string => Array.from({ length: count }, () => word(pick(8000))).join(' ');
    const [given, surname, isRead, tag] = [word(pick(400)), word(pick(8000)), pick(5) < 3, word(pick(40))];
    const row = {
      'Book Id': 1_000_000 + serial,
      Title: `${words(2 + pick(4))}${pick(4) ? '' : ` (${words(2)}, #${1 + pick(9)})`}`,
      Author: `${given} ${surname}`,
      'Author l-f': `${surname}, ${given}`,
      'Additional Authors': pick(4) ? '' : words(2),
      ISBN: '=""',
      ISBN13: `="${pick(5) ? isbn(serial) : ''}"`,
      'My Rating': isRead ? pick(6) : 0,
      'Average Rating': '3.91',
      Publisher: words(2),
      Binding: 'Paperback',
      'Number of Pages': 80 + pick(700),
      'Year Published': 1990 + pick(35),
      'Original Publication Year': 1900 + pick(120),
      'Date Read': isRead && pick(5) < 3 ? day(pick(5000)).replaceAll('-', '/') : '',
      'Date Added': day(pick(5000)).replaceAll('-', '/'),
      Bookshelves: isRead ? tag : `to-read, ${tag}`,
      'Bookshelves with positions': `${tag} (#${pick(900)})`,
      'Exclusive Shelf': isRead ? 'read' : 'to-read',
      'My Review': pick(10) ? '' : `${words(30)}<br/><br/>${words(20)}`,
      'Private Notes': pick(20) ? '' : words(8),
      'Read Count': Number(isRead),
      'Owned Copies': 0,
    };
    return [row];
  });
}

/** Each order has one to three rows. */
export function shopifyExport(orders: number): string {
  return csv(SHOPIFY, orders, (serial, pick) => {
    const [name, isShipped] = [`${word(pick(400))} ${word(pick(8000))}`, pick(10) > 0];
    const at = `${day(pick(5000))} 1${pick(10)}:${10 + pick(50)}:00 -0400`;
    const prices = Array.from({ length: 1 + pick(3) }, () => 100 + pick(20_000));
    const total = (prices.reduce((sum, price) => sum + price) / 100).toFixed(2);
    const head = {
      'Financial Status': 'paid',
      'Paid at': at,
      'Fulfillment Status': isShipped ? 'fulfilled' : 'unfulfilled',
      Currency: 'EUR',
      Subtotal: total,
      Total: total,
      'Billing Name': name,
      'Billing Street': `${pick(200)} ${word(pick(8000))} Street`,
      'Billing City': word(pick(8000)),
      'Shipping Name': name,
      'Payment Method': 'manual',
      Id: 6e12 + serial,
    };
    return prices.map((price, line) => ({
      ...(line === 0 && head),
      Name: `#${1001 + serial}`,
      Email: `${name.replace(' ', '.')}@example.com`,
      'Created at': at,
      'Lineitem quantity': 1,
      'Lineitem name': `${word(pick(8000))} ${word(pick(8000))}`,
      'Lineitem price': (price / 100).toFixed(2),
      'Lineitem fulfillment status': isShipped ? 'fulfilled' : 'pending',
    }));
  });
}
