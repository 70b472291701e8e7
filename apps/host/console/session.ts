// The token lasts as long as the tab. A cookie would be sent to every other port on this machine too.
const KEY = 'wary-session';

export const sessionToken = (): string | null => sessionStorage.getItem(KEY);

export function endSession(): void {
  sessionStorage.removeItem(KEY);
  dispatchEvent(new Event('signedout'));
}

/** Exchanges the code in the address for a session, and returns what went wrong, if anything did. */
export async function redeemLink(): Promise<string | undefined> {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (!code) return undefined;
  history.replaceState(null, '', '/');
  try {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify({ code }) };
    const { token, error } = await (await fetch('/v1/console/session', request)).json();
    if (token) sessionStorage.setItem(KEY, token);
    return error?.message;
  } catch {
    return 'Wary could not be reached.';
  }
}
