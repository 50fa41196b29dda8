import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { identity } from '../ops/identity.js';
import { GradientTape } from './tape.js';

type Maybe = readonly (Tensor | null)[];

/** The gradients of the wanted inputs of `f`, from those of its results. It lets a rule defer to other ops. */
export function pullBack(
  f: (inputs: readonly Tensor[]) => Maybe,
  inputs: readonly Tensor[],
  dys: Maybe,
  wanted: readonly boolean[] = inputs.map(() => true),
): (Tensor | null)[] {
  const tape = new GradientTape({ watchVariables: false });
  try {
    // One tensor may be several of the inputs.
    const sources = inputs.map((x) => identity(x));
    tape.watch(sources.filter((_, i) => wanted[i]));
    const results = tape.record(() => tidy(() => f(sources)));
    const isUsed = (_: unknown, i: number): boolean => Boolean(results[i] && dys[i]);
    return tape.gradient(results.filter(isUsed) as Tensor[], sources, {
      outputGradients: dys.filter(isUsed),
    });
  } finally {
    tape.dispose();
  }
}
