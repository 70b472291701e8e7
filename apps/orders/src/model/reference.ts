import { hash } from 'node:crypto';

const SAFE = /^[A-Za-z0-9-]{1,64}$/;

/** Our id for the order that a shop calls `reference`: the same if it is safe, and otherwise the same every time. */
export function idFor(reference: string): string {
  const bare = reference.trim().replace(/^#/, '');
  if (SAFE.test(bare)) return bare;
  const readable =
    bare
      .match(/[A-Za-z0-9]+/g)
      ?.join('-')
      .slice(0, 50) ?? 'order';
  return `${readable}-${hash('sha256', bare.normalize()).slice(0, 10)}`;
}
