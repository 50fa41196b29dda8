// Matrix products, and attention, which TensorFlow computes with its scores stored.

import type { Attention } from '../../../../protocol/primitives/kernels.js';
import type { Shape } from '../../../../protocol/shape.js';
import { holdsBools, type Block, type Value } from '../block.js';
import { broadcast, MOST_BROADCAST_AXES } from './layout.js';
import { iota, KEEP_AXES, type Context, type Rules } from './rule.js';

export const product = (block: Block, a: Value, b: Value, adj_x = false, adj_y = false): Value =>
  block.op('BatchMatMulV2', [a, b], { adj_x, adj_y });

interface Attended {
  /** Joins the heads that share their keys into one head with more queries. */
  grouped(x: Value, width: number): Value;
  readonly keys: Value;
  readonly values: Value;
  readonly weights: Value;
  /** Each query's largest score and softmax sum. */
  readonly statistics: Value;
}

function attend(
  [q, k, v, ...extras]: readonly Value[],
  { block, shapes }: Context,
  { scale, causal, hasLengths, window }: Attention,
): Attended {
  const [[batch, heads, queries, depth], [, keyHeads, count]] = shapes;
  const [lengths, mask] = hasLengths ? extras : [undefined, ...extras];
  const grouped = (x: Value, width: number): Value =>
    block.op('Reshape', [x, [batch, keyHeads, (heads / keyHeads) * queries, width]]);
  const valid = lengths ? block.op('Reshape', [lengths, [batch, 1, 1, 1]]) : block.scalar(count, 'int32');
  // What lies past the length may be NaN, which a weight of zero would not hide.
  const [keys, values] = [k, v].map((x) =>
    lengths ? block.op('SelectV2', [block.op('Less', [iota(block, count, 1), valid]), x, 0]) : x,
  );

  const products = product(block, grouped(q, depth), keys, false, true);
  let scores = block.op('Mul', [block.op('Reshape', [products, [batch, heads, queries, count]]), scale]);
  const showOnly = (isSeen: Value): Value => block.op('SelectV2', [isSeen, scores, -Infinity]);
  if (mask) scores = holdsBools(mask) ? showOnly(mask) : block.op('AddV2', [scores, mask]);
  if (causal || lengths) {
    const ends = causal
      ? block.op('AddV2', [block.op('Sub', [iota(block, queries, 1), queries - 1]), valid])
      : valid;
    scores = showOnly(block.op('Less', [iota(block, count), ends]));
    if (window)
      scores = showOnly(block.op('LessEqual', [block.op('Sub', [ends, window]), iota(block, count)]));
  }
  const largest = block.op('Max', [scores, [3]], KEEP_AXES);
  const seesNothing = block.op('Equal', [largest, -Infinity]);
  const exponentials = block.op('Exp', [block.op('Sub', [scores, largest])]);
  const sum = block.op('Sum', [exponentials, [3]], KEEP_AXES);
  const shares = block.op('RealDiv', [exponentials, sum]);
  return {
    grouped,
    keys,
    values,
    weights: grouped(block.op('SelectV2', [seesNothing, 0, shares]), count),
    statistics: block.op('ConcatV2', [[largest, sum], 3]),
  };
}

export const productRules: Rules<'MatMul' | 'Dequantize' | 'Attention' | 'AttentionGrad'> = {
  // Quantised weights are exported as their floats.
  Dequantize: ([x]) => x,

  MatMul(inputs, { block, shapes, outputs: [{ shape }] }, { transposeA, transposeB }) {
    if (shape.length === 2)
      return block.op('MatMul', inputs, { transpose_a: transposeA, transpose_b: transposeB });
    const batch = shape.slice(0, -2);
    const whole = (own: Shape): Shape => [...batch, ...own.slice(-2)];
    const [a, b] = inputs.map((x, i) =>
      batch.length > MOST_BROADCAST_AXES ? broadcast(block, x, shapes[i], whole(shapes[i])) : x,
    );
    return product(block, a, b, transposeA, transposeB);
  },

  Attention(inputs, context, attrs) {
    const { block, outputs } = context;
    const { weights, values, statistics } = attend(inputs, context, attrs);
    return [block.op('Reshape', [product(block, weights, values), outputs[0].shape]), statistics];
  },

  AttentionGrad([q, k, v, dy, , , ...extras], context, attrs) {
    const { block, shapes } = context;
    const { grouped, keys, values, weights } = attend([q, k, v, ...extras], context, attrs);
    const dResult = grouped(dy, shapes[2][3]);
    const dWeights = product(block, dResult, values, false, true);
    const level = block.op('Sum', [block.op('Mul', [dWeights, weights]), [3]], KEEP_AXES);
    const dScores = block.op('Mul', [
      block.op('Mul', [block.op('Sub', [dWeights, level]), weights]),
      attrs.scale,
    ]);
    return [
      block.op('Reshape', [product(block, dScores, keys), shapes[0]]),
      product(block, dScores, grouped(q, shapes[0][3]), true),
      product(block, weights, dResult, true),
    ];
  },
};
