// The fused ops of ONNX Runtime's domain `com.microsoft`. Gradwire fuses by itself, so each is just its steps.

import { constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import type { DType } from '../../../protocol/dtype.js';
import { indicesOf } from '../../shapes/known.js';
import { conv, CONVOLUTION } from './convolution.js';
import { define, direct, inFloat32, NO_NUMBER, NO_NUMBERS, NO_TEXT, type OnnxOps } from './definition.js';
import { gemm, GEMM, product } from './math.js';
import { normalized } from './normalization.js';
import { activationsNamed } from './recurrent.js';

const sumOf = (...terms: (Tensor | undefined)[]): Tensor =>
  terms.filter((term) => term !== undefined).reduce((sum, term) => sum.add(term));

const EPSILON = { epsilon: 1e-12 };

const withSum = { gives: ([dtype]: readonly DType[]): DType[] => [dtype, 'float32', 'float32', dtype] };

const skipNorm = (
  sum: Tensor,
  scale: Tensor,
  offset: Tensor | undefined,
  epsilon: number,
  isCentered: boolean,
): Tensor[] => [...normalized(sum, scale, offset, -1, epsilon, isCentered), sum];

function embedAndNormalize(
  [ids, segments, words, places, kinds, scale, offset, mask, positions]: readonly Tensor[],
  { epsilon }: typeof EPSILON,
): Tensor[] {
  const sum = sumOf(
    words.gather(indicesOf(ids)),
    places.gather(positions ? indicesOf(positions) : iota(ids.shape[1])),
    segments && kinds.gather(indicesOf(segments)),
  );
  const lengths = mask ? mask.notEqual(0).sum(1) : constant({ dtype: 'int32', shape: [ids.shape[0]] }, 0);
  return [sum.layerNorm(scale, offset, { epsilon }), lengths, sum];
}

function activated(
  x: Tensor,
  name: string | undefined,
  parameters: readonly (number | undefined)[] = [],
): Tensor {
  if (name === 'Clip') return x.clipByValue(parameters[0]!, parameters[1]!);
  return name
    ? activationsNamed([name], ...parameters.map((each) => (each === undefined ? [] : [each])))[0](x)
    : x;
}

export const runtimeFusedOps: OnnxOps = {
  Gelu: direct(1, (x) => x.gelu()),
  BiasGelu: inFloat32(direct(2, (x, bias) => x.add(bias).gelu())),
  FastGelu: inFloat32(direct([1, 2], (x, bias) => sumOf(x, bias).gelu({ approximate: true }))),
  QuickGelu: inFloat32(define(1, { alpha: 1.702 }, ([x], { alpha }) => x.mul(x.mul(alpha).sigmoid()))),
  SkipLayerNormalization: define(
    [3, 5],
    EPSILON,
    ([x, skip, scale, offset, bias], { epsilon }) =>
      skipNorm(sumOf(x, skip, bias), scale, offset, epsilon, true),
    withSum,
  ),
  SkipSimplifiedLayerNormalization: define(
    [3, 4],
    EPSILON,
    ([x, skip, scale, bias], { epsilon }) => skipNorm(sumOf(x, skip, bias), scale, undefined, epsilon, false),
    withSum,
  ),
  EmbedLayerNormalization: define([1, 9], { ...EPSILON, mask_index_type: 0 }, embedAndNormalize, {
    gives: ([, , dtype]) => [dtype, 'int32', dtype],
  }),
  FusedMatMul: define(
    2,
    { alpha: 1, transA: 0, transB: 0, transBatchA: 0, transBatchB: 0 },
    ([a, b], attrs) => {
      const [left, right] = [
        attrs.transBatchA ? a.moveAxis(0, -2) : a,
        attrs.transBatchB ? b.moveAxis(0, -2) : b,
      ];
      return product(left, right, attrs.transA > 0, attrs.transB > 0).mul(attrs.alpha);
    },
  ),
  FusedGemm: define(
    [2, 3],
    { ...GEMM, activation: NO_TEXT, activation_alpha: NO_NUMBER, activation_beta: NO_NUMBER },
    (inputs, attrs) =>
      activated(gemm(inputs, attrs), attrs.activation, [attrs.activation_alpha, attrs.activation_beta]),
  ),
  FusedConv: define(
    [2, 4],
    { ...CONVOLUTION, activation: NO_TEXT, activation_params: NO_NUMBERS },
    (inputs, attrs) =>
      activated(sumOf(conv(inputs, attrs), inputs[3]), attrs.activation, attrs.activation_params),
  ),
};
