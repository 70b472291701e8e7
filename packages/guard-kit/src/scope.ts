/** The part of the policy that one caller gets. To that caller, the rest looks as if it did not exist. */
export interface Scope {
  /** Every exposed tool of these. */
  servers?: readonly string[];
  /** And these, by their exposed names. */
  tools?: readonly string[];
}

/** With no scope, everything is covered. */
export function covers(scope: Scope | undefined, server: string, exposedName: string): boolean {
  return !scope || Boolean(scope.servers?.includes(server) || scope.tools?.includes(exposedName));
}
