// The quantised ops of ONNX Runtime's domain `com.microsoft`.

import { asTensor, constant, iota, widened } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { concat } from '../../../ops/joining.js';
import { sliceAlong } from '../../../ops/regions.js';
import { axisOf, integerOf, oneOf } from '../../../protocol/arguments.js';
import { isFloat } from '../../../protocol/dtype.js';
import { indicesUpTo } from '../../../protocol/shape.js';
import { likeInput, notSupported } from '../../foreign-op.js';
import { define, direct, type OnnxOp, type OnnxOps } from './definition.js';
import { wrapped } from './indexing.js';
import { gemm, product } from './math.js';
import { AVERAGE_POOL, averagePool, globalPool } from './pooling.js';
import { centered, dequantized, quantized, quantizedOps, quantizedToFit } from './quantized.js';
import { channelsFirst, channelsLast } from './windows.js';

/** The codes in bytes, lowest bits first, along a last axis that grows to hold them. */
function codesIn(bytes: Tensor, bits: number): Tensor {
  const count = 8 / oneOf('bits', bits, [2, 4, 8]);
  const codes = bytes
    .toInt()
    .expandDims(-1)
    .rightShift(iota(count).mul(bits))
    .bitwiseAnd(2 ** bits - 1);
  return codes.reshape(bytes.shape.with(-1, bytes.shape.at(-1)! * count));
}

const N_BITS = { K: 0, N: 0, bits: 4, block_size: 0, accuracy_level: 0 };

/** For the weights that the loader cannot put into the kernels' blocks. It gives [N, K]. */
function unpackedWeights(
  bytes: Tensor,
  scales: Tensor,
  zeros: Tensor | undefined,
  { K, N, bits, block_size }: typeof N_BITS,
): Tensor {
  const blocks = Math.ceil(K / integerOf('block_size', block_size, 1));
  const codes = codesIn(bytes.reshape([N, blocks, -1]), bits);
  const given = zeros?.reshape([N, -1]);
  const middles = given
    ? (isFloat(given.dtype) ? given : sliceAlong(codesIn(given, bits), 1, 0, blocks)).expandDims(2)
    : 2 ** (bits - 1);
  return sliceAlong(
    codes
      .toFloat()
      .sub(middles)
      .mul(scales.reshape([N, blocks, 1]))
      .reshape([N, -1]),
    1,
    0,
    K,
  );
}

function matMulNBits([a, b, scales, zeros, order, bias]: readonly Tensor[], attrs: typeof N_BITS): Tensor {
  if (order) throw notSupported('g_idx');
  // The loader leaves out the scales where it has made `b` a quantised tensor.
  const y = product(
    asTensor(a, 'float32'),
    scales ? unpackedWeights(b, scales, zeros, attrs) : b,
    false,
    true,
  );
  return bias ? y.add(bias) : y;
}

const GATHER = { bits: 4, block_size: 128, gather_axis: 0, quantize_axis: 1 };

/** `is_unpacked` is not ONNX's. The loader sets it where it has widened int4 or uint4 values to a byte each. */
function gatherBlocks(
  [data, given, scales, zeros]: readonly Tensor[],
  attrs: typeof GATHER & { is_unpacked: number },
): Tensor {
  const [from, along] = [attrs.gather_axis, attrs.quantize_axis].map((axis) => axisOf(axis, data.rank));
  const [indices, bits] = [wrapped(given, data.shape[from]), attrs.is_unpacked ? 8 : attrs.bits];
  const unpacked = (x: Tensor): Tensor => (attrs.is_unpacked ? x : codesIn(x, bits));
  const values = (pick: (x: Tensor) => Tensor, axis: number): Tensor => {
    const factors = pick(scales);
    const middles = zeros
      ? sliceAlong(unpacked(pick(zeros)), axis, 0, factors.shape[axis])
      : constant(factors, attrs.is_unpacked ? 0 : 2 ** (bits - 1));
    return dequantized(unpacked(pick(data)), factors, middles, { axis, block_size: attrs.block_size });
  };
  if (from === along) return values((x) => x, along).gather(indices, from);
  return values((x) => x.gather(indices, from), along > from ? along + indices.rank - 1 : along);
}

function toFloats([a, b, scaleOfA, scaleOfB, zeroOfA, zeroOfB, bias]: readonly Tensor[]): Tensor {
  const y = product(centered(a, zeroOfA), centered(b, zeroOfB)).mul(widened(scaleOfA).mul(widened(scaleOfB)));
  return bias ? y.add(bias) : y;
}

/** Each operand is its values, its scale and its zero point, and the result's scale and zero point follow. */
const requantizing = <Own extends object>(
  count: number,
  defaults: Own,
  compute: (operands: Tensor[], attrs: Own) => Tensor,
): OnnxOp =>
  define(
    [2, 3 * count + 2],
    defaults,
    (inputs, attrs) => {
      const operands = indicesUpTo(count).map((i) =>
        dequantized(inputs[3 * i], inputs[3 * i + 1], inputs[3 * i + 2]),
      );
      return quantized(compute(operands, attrs), inputs[3 * count], inputs[3 * count + 1], inputs[0].dtype);
    },
    { statistics: [1, 3, 4, 6] },
  );

const withLayout = (x: Tensor, isLast: number, pool: (x: Tensor) => Tensor): Tensor =>
  isLast ? channelsLast(pool(channelsFirst(x))) : pool(x);

export const runtimeQuantizedOps: OnnxOps = {
  QuantizeLinear: quantizedOps.QuantizeLinear,
  DequantizeLinear: quantizedOps.DequantizeLinear,
  MatMulNBits: define([2, 6], N_BITS, matMulNBits, { statistics: [2, 3] }),
  GatherBlockQuantized: define([3, 4], { ...GATHER, is_unpacked: 0 }, gatherBlocks, {
    gives: likeInput(2),
    statistics: [2],
  }),
  MatMulIntegerToFloat: define([4, 7], {}, toFloats, { gives: likeInput(2), statistics: [2, 3] }),
  DynamicQuantizeMatMul: direct(
    [3, 5],
    (x, b, scaleOfB, zeroOfB, bias) => {
      const [a, scale, zero] = quantizedToFit(x);
      return toFloats([a, b, scale, scaleOfB, zero, zeroOfB, bias]);
    },
    { statistics: [2] },
  ),
  QGemm: define(
    [6, 9],
    { alpha: 1, transA: 0, transB: 0 },
    ([a, scaleOfA, zeroOfA, b, scaleOfB, zeroOfB, bias, scale, zero], attrs) => {
      const sums = gemm(
        [centered(a, zeroOfA), centered(b, zeroOfB, { axis: attrs.transB ? 0 : 1 }), bias?.toFloat()],
        { ...attrs, alpha: 1, beta: 1 },
      );
      const y = sums.mul(scaleOfA.mul(scaleOfB).mul(attrs.alpha));
      return scale ? quantized(y, scale, zero) : y;
    },
    { gives: (dtypes) => [dtypes[8] ?? 'float32'], statistics: [1, 4, 7] },
  ),
  QLinearAdd: requantizing(2, {}, ([a, b]) => a.add(b)),
  QLinearMul: requantizing(2, {}, ([a, b]) => a.mul(b)),
  QLinearSigmoid: requantizing(1, {}, ([x]) => x.sigmoid()),
  QLinearLeakyRelu: requantizing(1, { alpha: 0.01 }, ([x], { alpha }) => x.leakyRelu(alpha)),
  QLinearGlobalAveragePool: requantizing(1, { channels_last: 0 }, ([x], attrs) =>
    withLayout(x, attrs.channels_last, (images) => globalPool(images, ops.mean)),
  ),
  QLinearAveragePool: requantizing(1, { ...AVERAGE_POOL, channels_last: 0 }, ([x], attrs) =>
    withLayout(x, attrs.channels_last, (images) => averagePool([images], attrs)),
  ),
  QLinearConcat: define(
    [5, Infinity],
    { axis: 1 },
    ([scale, zero, ...rest], { axis }) => {
      const parts = indicesUpTo(Math.floor(rest.length / 3)).map((i) =>
        dequantized(rest[3 * i], rest[3 * i + 1], rest[3 * i + 2]),
      );
      return quantized(concat(parts, axis), scale, zero);
    },
    { gives: likeInput(1) },
  ),
};
