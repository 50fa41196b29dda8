import * as gw from 'gradwire';
import { beforeEach, expect } from 'vitest';

/** Each project of vitest.config.ts is one device. CI repeats the tests with the other options. */
export const options = {
  device: process.env.GRADWIRE_DEVICE,
  threads: Number(process.env.GRADWIRE_THREADS || 3),
  kernels: process.env.GRADWIRE_KERNELS || undefined,
  limits: process.env.GRADWIRE_LIMITS || undefined,
};

export const onCpu = options.device === 'cpu';

export function useEngine() {
  beforeEach(async () => {
    const { adapter } = await gw.init(options);
    // A project that names its driver must not pass on another.
    if (process.env.GRADWIRE_ADAPTER) expect(adapter).toContain(process.env.GRADWIRE_ADAPTER);
    // Tests share the engine, and one that fails on purpose may leave a failure for the next `sync`.
    await gw.sync().catch(() => {});
  }, 60_000);
}

/** Runs `body` on an engine of its own, whose figures start at zero. */
export async function withFreshEngine(extra, body) {
  await gw.shutdown();
  try {
    return await body(await gw.init({ ...options, ...extra }));
  } finally {
    await gw.shutdown();
  }
}

/** How much each of the engine's figures grows while `body` runs and its work is done. */
export async function costOf(body) {
  await gw.sync();
  const before = await gw.stats();
  await body();
  const after = await gw.stats();
  return Object.fromEntries(Object.keys(after).map((name) => [name, after[name] - before[name]]));
}
