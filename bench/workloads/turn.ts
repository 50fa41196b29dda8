// The clock of every timing.

/** A step of a millisecond is too short to time once, so a turn repeats it for this long. */
export const TURN_MS = 100;

/** Gives the milliseconds of each step. There is always at least one. */
export async function takeTurn(step: () => Promise<unknown>, duration: number = TURN_MS): Promise<number[]> {
  const times: number[] = [];
  const end = performance.now() + duration;
  do {
    const start = performance.now();
    await step();
    times.push(performance.now() - start);
  } while (performance.now() < end);
  return times;
}
