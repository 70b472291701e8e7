import type { Guard } from '@wary-mcp/guard-kit';

export interface ReloadingGuard extends Guard {
  /** New calls go to `next`. Calls in flight finish on the old guard, except those that are waiting for an approval. */
  replace(next: Guard): void;
}

/** A guard that the doors can keep hold of while the policy behind it changes. */
export function reloadingGuard(first: Guard): ReloadingGuard {
  const listeners = new Set<() => void>();
  const announce = (): void => {
    for (const listener of listeners) listener();
  };
  const open = new Set([first]);
  let current = first;
  first.onToolsChanged(announce);

  return {
    replace(next) {
      const old = current;
      current = next;
      open.add(next);
      next.onToolsChanged(announce);
      next.start();
      announce();
      void old.close({ drain: true }).then(() => open.delete(old));
    },
    onToolsChanged(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    close: async (options) => void (await Promise.all([...open].map((guard) => guard.close(options)))),
    start: () => current.start(),
    listTools: (scope) => current.listTools(scope),
    call: (name, args, options) => current.call(name, args, options),
    instructions: (scope) => current.instructions(scope),
    unavailableServers: (scope) => current.unavailableServers(scope),
    summary: (scope) => current.summary(scope),
    states: () => current.states(),
    status: () => current.status(),
    acceptPins: (drifts) => current.acceptPins(drifts),
  };
}
