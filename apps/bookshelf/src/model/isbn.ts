/** An ISBN without its hyphens and spaces. */
export const bareIsbn = (text: string): string => text.replace(/[\s\p{Pd}]/gu, '').toUpperCase();

/** The 13-digit form of an ISBN, by which two are compared, or undefined if its check digit is wrong. */
export function toIsbn13(text: string): string | undefined {
  const isbn = bareIsbn(text);
  if (/^97[89]\d{10}$/.test(isbn)) return withCheckDigit(isbn.slice(0, 12)) === isbn ? isbn : undefined;
  if (!/^\d{9}[\dX]$/.test(isbn)) return undefined;
  const sum = [...isbn].reduce((total, digit, at) => total + (10 - at) * (digit === 'X' ? 10 : Number(digit)), 0);
  return sum % 11 === 0 ? withCheckDigit(`978${isbn.slice(0, 9)}`) : undefined;
}

function withCheckDigit(twelve: string): string {
  const sum = [...twelve].reduce((total, digit, at) => total + Number(digit) * (at % 2 === 0 ? 1 : 3), 0);
  return twelve + ((10 - (sum % 10)) % 10);
}
