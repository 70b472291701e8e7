import { createPublicKey, type KeyObject, sign, verify } from 'node:crypto';

/** An operator whose private key has been unlocked. */
export interface Signer {
  name: string;
  key: KeyObject;
}

/** Says what a signature is for, so that one made for one purpose is never valid for another. */
type Purpose = 'approval' | 'operators';

/** Fields are signed in key order, so the layout of the file that holds them does not matter. */
function message(purpose: Purpose, fields: object): Buffer {
  return Buffer.from(`wary-orders/${purpose}/1\n${JSON.stringify(fields, Object.keys(fields).sort())}`);
}

export function publicKeyOf(key: KeyObject): string {
  return createPublicKey(key).export({ format: 'jwk' }).x ?? '';
}

export function signFields<Fields extends object>(
  purpose: Purpose,
  fields: Fields,
  key: KeyObject,
): Fields & { signature: string } {
  return { ...fields, signature: sign(null, message(purpose, fields), key).toString('base64url') };
}

export function isSignedBy(
  purpose: Purpose,
  { signature, ...fields }: { signature?: string },
  publicKey: string,
): boolean {
  try {
    const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x: publicKey } });
    return verify(null, message(purpose, fields), key, Buffer.from(signature ?? '', 'base64url'));
  } catch {
    return false;
  }
}
