/** Marks a test that `npm test` leaves to CI. */
export const SLOW = { tag: '@slow' };
