import * as gw from 'gradwire';
import { beforeEach } from 'vitest';

/** CI repeats the tests with each family of kernels, and with WebGPU's default limits. */
export const options = {
  kernels: process.env.GRADWIRE_KERNELS || undefined,
  limits: process.env.GRADWIRE_LIMITS || undefined,
};

export function useEngine() {
  beforeEach(() => gw.init(options), 60_000);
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
