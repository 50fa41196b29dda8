/** Marks a test that `npm test` leaves to CI. */
export const SLOW = { tag: '@slow' };

/** Marks one that only `.ci/run --all` has the time for. */
export const SLOWEST = { tag: '@all' };
