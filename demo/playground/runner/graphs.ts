// A function's graph as it is traced, and as the optimizer leaves it.

import * as gw from 'gradwire';
import { GraphFunction, registerOptimizer, type Graph } from 'gradwire/graph';

/** The function is traced, and none of its ops runs. */
export async function graphsOf(
  device: gw.DeviceName,
  f: (...args: unknown[]) => unknown,
  args: unknown[],
): Promise<{ traced: Graph; optimized: Graph }> {
  const jitted = gw.jit(f);
  const { graph: traced } = GraphFunction.trace(jitted, ...args);

  // A pass of our own is handed what the built-in passes have left.
  let optimized = traced;
  const remove = registerOptimizer({
    device,
    optimize: ({ graph }) => void (optimized = graph),
  });
  const compiling = jitted.compile(args);
  remove();
  jitted.dispose();
  await compiling;
  return { traced, optimized };
}
