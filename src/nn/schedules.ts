// The `schedules` namespace. A schedule is ops on the optimizer's count of steps, so it is traced only once.

import { checking } from '../core/naming-errors.js';
import { asFloat } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { where } from '../ops/selection.js';
import { finiteOf, integerOf, integersOf, listOf, optionsOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { takesFloats } from './learning-rate.js';

/** The learning rate of a step, which is an int32 scalar that starts at 0. */
export type Schedule = (step: Tensor) => Tensor;

export interface DecayOptions {
  /** The rate first rises from 0 for so many steps, which come before the decay's own. */
  readonly warmupSteps?: number;
  /** The rate at the end, and after it. The default is 0. */
  readonly final?: number;
}

type Decay = (peak: number, steps: number, options?: DecayOptions | null) => Schedule;

function decay(name: string, remaining: (progress: Tensor) => Tensor): Decay {
  return (peak, steps, options) =>
    checking(name, () => {
      const { warmupSteps = 0, final = 0 } = optionsOf(options, ['warmupSteps', 'final']);
      const fall = finiteOf('the peak', peak) - finiteOf('final', final);
      const [rising, falling] = [integerOf('warmupSteps', warmupSteps, 0), integerOf('the steps', steps, 1)];
      return takesFloats((step) => {
        const rate = remaining(step.sub(rising).div(falling).minimum(1)).mul(fall).add(final);
        return rising === 0 ? rate : where(step.less(rising), step.div(rising).mul(peak), rate);
      });
    });
}

/** Falls from `peak` along half a wave of a cosine. */
export const cosine: Decay = decay('cosine', (progress) => progress.mul(Math.PI).cos().add(1).mul(0.5));

/** Falls from `peak` in a straight line. */
export const linear: Decay = decay('linear', (progress) => progress.neg().add(1));

/** Is multiplied by `factor` in every `steps` steps: smoothly, or with `staircase` at once. */
export function exponential(
  initial: number,
  steps: number,
  factor: number,
  options?: { readonly staircase?: boolean } | null,
): Schedule {
  return checking('exponential', () => {
    const { staircase } = optionsOf(options, ['staircase']);
    finiteOf('the initial rate', initial);
    integerOf('the steps', steps, 1);
    if (finiteOf('the factor', factor) <= 0) throw invalid(`the factor must be above 0, not ${factor}`);
    return takesFloats((step) =>
      asFloat(staircase ? step.floorDiv(steps) : step.div(steps))
        .mul(Math.log(factor))
        .exp()
        .mul(initial),
    );
  });
}

/** `rates[i]` holds up to and including the step `boundaries[i]`, and the last rate after them all. */
export function piecewise(boundaries: readonly number[], rates: readonly number[]): Schedule {
  return checking('piecewise', () => {
    const ends = integersOf('the boundaries', boundaries, 0);
    const values = listOf('the rates', rates, ends.length + 1).map((rate) => finiteOf('a rate', rate));
    if (ends.some((end, i) => end <= ends[i - 1]))
      throw invalid(`the boundaries must rise, but are ${show(ends)}`);
    return takesFloats((step) =>
      ends.reduce(
        (rate, end, i) => where(step.greater(end), values[i + 1], rate),
        asFloat(step).mul(0).add(values[0]),
      ),
    );
  });
}
