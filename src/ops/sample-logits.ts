// Picks the next token of a language model on the device, so that only its id has to be read.

import { op } from '../core/op.js';
import { asFloat, checkRank, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { finiteOf, integerOf, optionsOf, shareOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { randomUniform, type Seed } from './random.js';
import { sliceAlong } from './regions.js';

export interface SamplingOptions {
  /** Divides the logits. The default is 1, and 0 takes the largest. */
  readonly temperature?: number;
  /** Keeps only this many of the likeliest. 0 keeps all. */
  readonly topK?: number;
  /** Of those, keeps the fewest whose probabilities add up to this share. */
  readonly topP?: number;
  /** Makes the draws repeatable. */
  readonly seed?: Seed;
}

export const SAMPLING_OPTIONS = ['temperature', 'topK', 'topP', 'seed'] as const;

export function checkedSampling({
  temperature = 1,
  topK = 0,
  topP = 1,
}: SamplingOptions): Required<Omit<SamplingOptions, 'seed'>> {
  if (finiteOf('temperature', temperature) < 0)
    throw invalid(`temperature must be from 0 up, not ${temperature}`);
  return { temperature, topK: integerOf('topK', topK, 0), topP: shareOf('topP', topP) };
}

/** Draws an int32 index for each row of logits, from their softmax. */
export const sampleLogits = op('sampleLogits', (logits: TensorLike, options?: SamplingOptions): Tensor => {
  const { seed, ...rest } = optionsOf(options, SAMPLING_OPTIONS);
  const { temperature, topK, topP } = checkedSampling(rest);
  const rows = checkRank('the logits', widened(asFloat(logits)), 1, Infinity).stopGradient();
  const [axis, classes] = [rows.rank - 1, rows.shape.at(-1)!];
  if (classes === 0) throw invalid(`the logits ${show(rows.shape)} have no classes`);
  if (temperature === 0 || topK === 1 || topP === 0) return rows.argMax(axis);

  const count = Math.min(topK || classes, classes);
  const { values, indices } =
    count < classes || topP < 1 ? rows.topk(count) : { values: rows, indices: undefined };
  // The largest is taken off first, so that a low temperature overflows nothing.
  const weights = values.sub(values.max(axis, true)).div(Math.max(temperature, 1e-30)).exp();
  const ends = weights.cumsum(axis);
  let total = sliceAlong(ends, axis, count - 1, 1);
  if (topP < 1) total = ends.where(ends.greaterEqual(total.mul(topP)), total).min(axis, true);
  // A draw is above 0 and at most the total, so the first end that reaches it is of a class that can occur.
  const draws = randomUniform(total.shape, 0, 1, 'float32', seed).neg().add(1).mul(total);
  const places = ends.greaterEqual(draws).logicalAnd(weights.greater(0)).argMax(axis);
  return indices ? indices.gather(places, axis, axis) : places;
});
