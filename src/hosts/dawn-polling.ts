// While a call is pending, Dawn polls through setImmediate without a pause. That takes a whole core, which a
// software adapter or the shader compiler could use.

/** Quick work is over within this many polls of a message, and is never delayed. */
const EAGER_POLLS = 100;
const NAP_MS = 0.1;

/** Makes this thread nap between polls. Gives the function to call when new work arrives. */
export function napBetweenPolls(): () => void {
  const immediately = setImmediate;
  const neverSet = new Int32Array(new SharedArrayBuffer(4));
  let polls = 0;
  const pollSoon = (poll: () => void): unknown =>
    immediately(() => {
      if (++polls > EAGER_POLLS) Atomics.wait(neverSet, 0, 0, NAP_MS);
      poll();
    });
  Object.assign(globalThis, { setImmediate: pollSoon });
  return () => (polls = 0);
}
