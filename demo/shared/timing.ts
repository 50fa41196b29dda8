const [LEAST_RUNS, LEAST_MS] = [3, 400];

/** The median of the milliseconds that `measure` gives. Its first run compiles, and does not count. */
export async function medianOf(measure: () => Promise<number>, signal?: AbortSignal): Promise<number> {
  await measure();
  const times: number[] = [];
  const end = performance.now() + LEAST_MS;
  while (times.length < LEAST_RUNS || performance.now() < end) {
    signal?.throwIfAborted();
    times.push(await measure());
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

export const medianTimeOf = (work: () => Promise<unknown>, signal?: AbortSignal): Promise<number> =>
  medianOf(async () => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  }, signal);
