const MAX_SPARE = 256;
const spare: AbortController[] = [];

/** Making an `AbortController` costs as much as hashing both audit rows, and nearly none is ever aborted. */
export function borrowController(): AbortController {
  return spare.pop() ?? new AbortController();
}

/** Nothing may still listen to its signal, or be about to abort it. */
export function returnController(controller: AbortController): void {
  if (!controller.signal.aborted && spare.length < MAX_SPARE) spare.push(controller);
}
