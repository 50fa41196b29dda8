// Rotary positions: pairs of values are turned by angles that grow with their position.

import { op } from '../core/op.js';
import { asFloat, asTensor, checkRank, iota, widened, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { optionsOf } from '../protocol/arguments.js';
import { arithmeticOf, type DType } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';
import { concat } from './joining.js';
import { frequenciesOf, type Frequencies, type RopeScaling } from './rope-scaling.js';

export interface RotaryOptions {
  /** The slowest pair turns by about one radian in so many positions. The default is 10,000. */
  readonly base?: number;
  /** Pairs neighbours, as GPT-J does. By default the first half is paired with the second, as in Llama. */
  readonly interleaved?: boolean;
  /** Slows some pairs down, for a longer context than the model was first trained on. */
  readonly scaling?: RopeScaling;
}

export interface RopeOptions extends RotaryOptions {
  /** The position of the first row, which is 0 by default. A tensor of shape [..., 1] gives one for each sequence. */
  readonly offset?: TensorLike;
}

/** The factors of each value and of its partner. A model computes them once for all its layers. */
export interface Turns {
  readonly cos: Tensor;
  readonly sin: Tensor;
  /** The axis of both on which the two values of a pair lie. */
  readonly axis: -1 | -2;
}

export function turnsAt(
  positions: Tensor,
  { speeds, magnitude }: Frequencies,
  interleaved = false,
  dtype: DType = 'float32',
): Turns {
  const axis = interleaved ? -1 : -2;
  const angles = asTensor(positions, dtype).expandDims(-1).mul(speeds).expandDims(axis);
  const [cos, sin] = [angles.cos(), angles.sin()].map((each) =>
    magnitude === 1 ? each : each.mul(magnitude),
  );
  return { cos, sin: concat([sin.neg(), sin], axis), axis };
}

/** The last axis stays split in two, one of which is `axis`. */
export function turnedPairs(x: Tensor, { cos, sin, axis }: Turns): Tensor {
  const pairs = x.shape.at(-1)! / 2;
  const paired = x.reshape([...x.shape.slice(0, -1), ...(axis === -1 ? [pairs, 2] : [2, pairs])]);
  // A reversal is a view, so this is one kernel.
  return paired.mul(cos).add(paired.reverse(axis).mul(sin));
}

export const turned = (x: Tensor, turns: Turns): Tensor => turnedPairs(x, turns).reshape(x.shape);

/** Gives the queries or the keys of attention their positions. `x` is [..., length, depth]. */
export const rope = op('rope', (x: TensorLike, options?: RopeOptions): Tensor => {
  const {
    offset = 0,
    base,
    interleaved,
    scaling,
  } = optionsOf(options, ['offset', 'base', 'interleaved', 'scaling']);
  const value = checkRank('x', asFloat(x), 2, 7);
  const [length, depth] = value.shape.slice(-2);
  if (depth % 2 !== 0) throw invalid(`the depth must be even, not ${depth}`);
  const first = asTensor(offset);
  if ((first.shape.at(-1) ?? 1) !== 1)
    throw invalid(`the offset must end in an axis of size 1, but has shape ${show(first.shape)}`);
  const turns = turnsAt(
    iota(length).add(first),
    frequenciesOf(depth, base, scaling),
    interleaved,
    arithmeticOf(value.dtype),
  );
  return asTensor(turned(widened(value), turns), value.dtype);
});
