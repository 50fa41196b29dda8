// The batching rules of products, windows, rows and the other primitives that have a kernel of their own.

import { batchedForms } from '../../autodiff/define-op.js';
import { composites } from '../../core/composites.js';
import { dispatch } from '../../core/dispatch.js';
import { asTensor, constant, iota } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import { stack } from '../../ops/joining.js';
import type { KernelOp } from '../../protocol/primitives/kernels.js';
import { indicesUpTo, sameShape, sizeOf, type Shape } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { allBatched, asItIs, unfolded, type Operand, type Rules, type Use } from './operands.js';

/** A product with fewer columns than this leaves most of a tile empty. */
const FEW_COLUMNS = 16;

/** Each example's channels follow those of the one before, as the groups of a convolution do. */
const asGroups = ({ batched, shape, batchSize }: Operand): Tensor =>
  batched.moveAxis(0, 3).reshape(shape.with(3, batchSize * shape[3]));

function convolving(
  inputs: readonly Operand[],
  use: Use<'Conv2D' | 'Conv2DInputGrad' | 'Conv2DFilterGrad'>,
): Tensor[] {
  const [[first, second], { op, attrs, batch, shapes }] = [inputs, use];
  if (op !== 'Conv2DFilterGrad' && !second.isBatched)
    return unfolded(dispatch(op, [first.folded, second.value], attrs), use);
  const [y] = dispatch(op, inputs.map(asGroups), { ...attrs, groups: attrs.groups * batch.size });
  return [y.reshape(shapes[0].toSpliced(3, 0, batch.size)).moveAxis(3, 0)];
}

const overImages = ([x]: readonly Operand[], use: Use<'AvgPool' | 'AvgPoolGrad' | 'MaxPool'>): Tensor[] =>
  unfolded(dispatch(use.op, [x.folded], use.attrs), use);

/** Where each example starts in the flat index of a batch of images of this shape. */
const startsOf = (size: number, shape: Shape): Tensor =>
  iota(size).mul(sizeOf(shape)).reshape([size, 1, 1, 1, 1]);

function attending(inputs: readonly Operand[], use: Use<'Attention' | 'AttentionGrad'>): Tensor[] {
  const count = (use.op === 'Attention' ? 3 : 6) + Number(use.attrs.hasLengths);
  const masks = inputs.slice(count).map((mask) => {
    const [own, ...rest] = [1, 1, 1, 1, ...mask.shape].slice(-4);
    if (!mask.isBatched && own === 1) return mask.value;
    const [size, [sequences]] = [use.batch.size, inputs[0].shape];
    return mask
      .alignedTo(4)
      .broadcastTo([size, sequences, ...rest])
      .reshape([size * sequences, ...rest]);
  });
  return unfolded(
    dispatch(use.op, [...inputs.slice(0, count).map(({ folded }) => folded), ...masks], use.attrs),
    use,
  );
}

export const kernelRules: Rules<
  Exclude<
    KernelOp,
    'Gather' | 'ScatterAdd' | 'ArgSort' | 'CumSum' | 'CumProd' | 'Recurrence' | 'Check' | 'Dequantize'
  >
> = {
  Softmax: asItIs,
  LogSoftmax: asItIs,
  CrossEntropy: asItIs,
  Factor: asItIs,
  TriangularSolve: asItIs,
  Fft: asItIs,

  Random: ([key], { attrs, batch }) =>
    key
      ? dispatch('Random', [key.value], attrs)
      : dispatch('Random', [], { ...attrs, shape: [batch.size, ...attrs.shape] }),

  MatMul([a, b], { attrs: { transposeA, transposeB }, shapes: [shape] }) {
    const [left, right] = [a, b].map((x) => x.alignedTo(shape.length));
    // The other way round, the examples' few columns are the rows of one tall product.
    if (left.rank === 2 && shape.at(-1)! < FEW_COLUMNS)
      return (transposeB ? right : right.moveAxis(-1, -2)).matMul(left, false, !transposeA).moveAxis(-1, -2);
    return left.matMul(right, transposeA, transposeB);
  },

  NormedProducts([x, gain, ...weights], { attrs }) {
    if ([gain, ...weights].some(({ isBatched }) => isBatched))
      throw invalid("a decoder's weights cannot be mapped while it decodes");
    return composites.get('NormedProducts')!(
      [x, gain, ...weights].map(({ value }) => value),
      attrs,
    );
  },

  Conv2D: convolving,
  Conv2DInputGrad: convolving,
  Conv2DFilterGrad: convolving,
  AvgPool: overImages,
  AvgPoolGrad: overImages,

  MaxPool(inputs, use) {
    const [y, winners] = overImages(inputs, use);
    return [y, winners.sub(startsOf(use.batch.size, inputs[0].shape))];
  },

  MaxPoolGrad([dy, winners], use) {
    const places = winners.batched
      .add(startsOf(use.batch.size, use.shapes[0]))
      .reshape(dy.shape.with(0, use.batch.size * dy.shape[0]));
    return unfolded(dispatch('MaxPoolGrad', [dy.folded, places], use.attrs), use);
  },

  Normalize([x, ...weights], { attrs }) {
    if (!weights.some(({ isBatched }) => isBatched))
      return dispatch(
        'Normalize',
        [x, ...weights].map(({ value }) => value),
        attrs,
      );
    const [gain, offset] = weights.map((each) => each.alignedTo(x.shape.length));
    const ones = constant({ dtype: gain.dtype, shape: weights[0].shape }, 1);
    const [standard, ...statistics] = dispatch('Normalize', [asTensor(x.value, gain.dtype), ones], attrs);
    return [
      asTensor(offset ? standard.mul(gain).add(offset) : standard.mul(gain), x.value.dtype),
      ...statistics,
    ];
  },

  Attention: attending,
  AttentionGrad: attending,

  Custom(inputs, { attrs, batch: { size } }) {
    const spec = { dtype: attrs.output.dtype, shape: [size, ...attrs.output.shape] };
    const whole = batchedForms.get(attrs)?.(allBatched(inputs));
    if (whole && !sameShape(whole.shape, spec.shape))
      throw invalid(`batch gave shape ${show(whole.shape)}, not ${show(spec.shape)}`);
    if (whole || size === 0) return whole ? asTensor(whole, spec.dtype) : constant(spec, 0);
    const parts = inputs.map(({ value, isBatched }) => (isBatched ? value.unstack() : undefined));
    return stack(
      indicesUpTo(size).map(
        (example) =>
          dispatch(
            'Custom',
            inputs.map(({ value }, i) => parts[i]?.[example] ?? value),
            attrs,
          )[0],
      ),
    );
  },
};
