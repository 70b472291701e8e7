/** An ISBN without its hyphens and spaces. */
export const bareIsbn = (text: string): string =>
  /^\d*$/.test(text) ? text : text.replace(/[\s\p{Pd}]/gu, '').toUpperCase();

/** The 13-digit form of an ISBN, by which two are compared, or undefined if its check digit is wrong. */
export function toIsbn13(text: string): string | undefined {
  const isbn = bareIsbn(text);
  if (/^97[89]\d{10}$/.test(isbn)) return checkDigit(isbn) === isbn[12] ? isbn : undefined;
  if (!/^\d{9}[\dX]$/.test(isbn)) return undefined;
  const sum = [...isbn].reduce((total, digit, at) => total + (10 - at) * (digit === 'X' ? 10 : Number(digit)), 0);
  const twelve = `978${isbn.slice(0, 9)}`;
  return sum % 11 === 0 ? twelve + checkDigit(twelve) : undefined;
}

function checkDigit(digits: string): string {
  let sum = 0;
  for (let at = 0; at < 12; at++) sum += Number(digits[at]) * (at % 2 === 0 ? 1 : 3);
  return String((10 - (sum % 10)) % 10);
}
