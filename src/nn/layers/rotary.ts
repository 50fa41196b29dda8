import { op } from '../../core/op.js';
import { asFloat, asTensor, checkRank, iota, widened, type TensorLike } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { concat } from '../../ops/joining.js';
import { finiteOf, optionsOf } from '../../protocol/arguments.js';
import { arithmeticOf } from '../../protocol/dtype.js';
import { invalid } from '../../protocol/status.js';

export interface RotaryOptions {
  /** The slowest pair turns by about one radian in so many positions. The default is 10,000. */
  readonly base?: number;
  /** Pairs neighbours, as GPT-J does. By default the first half is paired with the second, as in GPT-NeoX. */
  readonly interleaved?: boolean;
}

/** Turns pairs of values of [..., length, depth] by angles that grow with their position, which starts at `offset`. */
export const rotate = op(
  'rotate',
  (x: TensorLike, offset: Tensor | number = 0, options?: RotaryOptions): Tensor => {
    const { base = 10_000, interleaved } = optionsOf(options, ['base', 'interleaved']);
    const value = checkRank('x', asFloat(x), 2, 7);
    const [length, depth] = value.shape.slice(-2);
    if (depth % 2 !== 0) throw invalid(`the depth must be even, not ${depth}`);
    if (finiteOf('base', base) <= 0) throw invalid(`base must be above 0, not ${base}`);
    const speeds = Float64Array.from({ length: depth / 2 }, (_, pair) => base ** ((-2 * pair) / depth));
    const dtype = arithmeticOf(value.dtype);
    const angles = asTensor(iota(length).add(offset), dtype).reshape([length, 1]).mul(speeds);
    const [axis, pairs] = interleaved ? [-1, [depth / 2, 2]] : [-2, [2, depth / 2]];
    const paired = widened(value).reshape([...value.shape.slice(0, -1), ...pairs]);
    const [cos, sin] = [angles.cos(), angles.sin()].map((each) => each.expandDims(axis));
    // A reversal is a view, so this is one kernel.
    const turned = paired.mul(cos).add(paired.reverse(axis).mul(concat([sin.neg(), sin], axis)));
    return asTensor(turned, value.dtype).reshape(value.shape);
  },
);
