// Tells when the visitor's code has nothing left to wait for, such as a `main()` that it called and did not await.

import * as gw from 'gradwire';
import { watchEngine } from 'gradwire/debug';

const POLL_MS = 10;

const wait = setTimeout.bind(globalThis);

/** Watches the timers and requests that `isOwn` says the code made, and gives a function that waits for all work to end. */
export function watchPending(isOwn: (call: Error) => boolean): () => Promise<void> {
  const pending = new Set<unknown>();
  for (const name of ['setTimeout', 'setInterval'] as const) {
    const start = globalThis[name].bind(globalThis);
    const watched = (handler: (...args: unknown[]) => void, ms?: number, ...args: unknown[]): unknown => {
      const timer = start(() => {
        if (name === 'setTimeout') pending.delete(timer);
        handler(...args);
      }, ms);
      if (isOwn(new Error())) pending.add(timer);
      return timer;
    };
    Object.assign(globalThis, { [name]: watched });
  }
  const [cancel, request] = [clearTimeout.bind(globalThis), fetch.bind(globalThis)];
  const clear = (timer: number): void => cancel((pending.delete(timer), timer));
  const watchedFetch: typeof fetch = (...args) => {
    const response = request(...args).finally(() => pending.delete(response));
    pending.add(response);
    return response;
  };
  Object.assign(globalThis, { clearTimeout: clear, clearInterval: clear, fetch: watchedFetch });

  const { ops } = watchEngine();
  return async () => {
    for (let before; before !== ops.value() || pending.size > 0;) {
      before = pending.size > 0 ? undefined : ops.value();
      // This also reports a failure on the device that no read has met.
      await gw.sync();
      await new Promise((resolve) => wait(resolve, POLL_MS));
    }
  };
}
