import type { PendingCall } from '@wary-mcp/guard-kit/ledger';
import { useEffect, useState } from 'preact/hooks';
import { ask, events, problemOf } from './api.js';

const RECONNECT_MS = 1500;

export interface Loaded<Value> {
  value?: Value;
  problem?: string;
  reload(): void;
}

/** Asks for `path`, and again `everyMs` after each answer while the page is in view. The last answer stays meanwhile. */
export function useLoaded<Value>(path: string | (() => string), everyMs?: number, key = String(path)): Loaded<Value> {
  const [state, setState] = useState<{ value?: Value; problem?: string }>({});
  const [round, setRound] = useState(0);
  const reload = (): void => setRound((count) => count + 1);

  useEffect(() => {
    const stop = new AbortController();
    let timer: number | undefined;
    const again = (): void => {
      if (everyMs && !stop.signal.aborted)
        timer = window.setTimeout(() => (document.hidden ? again() : reload()), everyMs);
    };
    ask<Value>(typeof path === 'string' ? path : path(), { signal: stop.signal })
      .then((value) => setState({ value }))
      .catch((error) => stop.signal.aborted || setState((before) => ({ ...before, problem: problemOf(error) })))
      .finally(again);
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key, everyMs, round]);
  return { ...state, reload };
}

export interface Waiting {
  calls: PendingCall[];
  connection: 'opening' | 'live' | 'lost';
}

/** The calls that are waiting for a person. While this is in use, the host makes them wait for a decision. */
export function useWaiting(): Waiting {
  const [waiting, setWaiting] = useState<Waiting>({ calls: [], connection: 'opening' });
  useEffect(() => {
    const stop = new AbortController();
    async function follow(): Promise<void> {
      try {
        for await (const { data } of events<{ data: PendingCall[] }>('/v1/approvals/live', { signal: stop.signal }))
          setWaiting({ calls: data, connection: 'live' });
      } catch {
        // It is shown as lost, below.
      }
      if (stop.signal.aborted) return;
      setWaiting({ calls: [], connection: 'lost' });
      setTimeout(follow, RECONNECT_MS);
    }
    void follow();
    return () => stop.abort();
  }, []);
  return waiting;
}

/** The value of `read`, renewed at each of the window's `event`s. */
export function useWindowValue<Value>(event: string, read: () => Value): Value {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event, read]);
  return value;
}
