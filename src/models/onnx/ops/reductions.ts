// ONNX's ops that fold, scan or rank the values along axes.

import { asTensor, constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { sliceAlong } from '../../../ops/regions.js';
import { axesOf, axisOf, integerOf, oneOf } from '../../../protocol/arguments.js';
import { isBool, isFloat } from '../../../protocol/dtype.js';
import { indicesUpTo, sameShape, sizeOf } from '../../../protocol/shape.js';
import { invalid, show } from '../../../protocol/status.js';
import { always } from '../../foreign-op.js';
import { truncateDiv } from '../../ops/division.js';
import { indicesOf, numberOf, numbersOf } from '../../shapes/known.js';
import { define, inFloat32, NO_NUMBER, NO_NUMBERS, type OnnxOp, type OnnxOps } from './definition.js';
import { overImage } from './windows.js';

type Fold = (x: Tensor, axes: number[], keepDims: boolean) => Tensor;

/** The axes are an attribute in early opsets, and an input in later ones. */
const reduction = (fold: Fold): OnnxOp =>
  inFloat32(
    define([1, 2], { axes: NO_NUMBERS, keepdims: 1, noop_with_empty_axes: 0 }, ([x, given], attrs) => {
      const axes = given ? numbersOf('the axes', given) : (attrs.axes ?? []);
      // With a new axis to fold, the values still go through the op's other steps, such as a square.
      if (axes.length === 0 && attrs.noop_with_empty_axes)
        return fold(x.reshape([x.size, 1]), [1], false).reshape(x.shape);
      return fold(x, axesOf(axes.length > 0 ? axes : undefined, x.rank), attrs.keepdims > 0);
    }),
  );

const mean: Fold = (x, axes, keepDims) => {
  if (!isFloat(x.dtype))
    return truncateDiv(x.sum(axes, keepDims), asTensor(sizeOf(axes.map((axis) => x.shape[axis])), x.dtype));
  const isOverImage = x.rank > 2 && sameShape(axes, indicesUpTo(x.rank).slice(2));
  return isOverImage
    ? overImage(x, ops.mean).reshape(
        x.shape.map((size, axis) => (axis < 2 ? size : 1)).slice(0, keepDims ? undefined : 2),
      )
    : x.mean(axes, keepDims);
};

const extreme = (pick: typeof ops.argMax): OnnxOp =>
  define(
    1,
    { axis: 0, keepdims: 1, select_last_index: 0 },
    ([x], { keepdims, select_last_index, ...attrs }) => {
      const axis = axisOf(attrs.axis, x.rank);
      const places = select_last_index
        ? ops.sub(x.shape[axis] - 1, pick(x.reverse(axis), axis))
        : pick(x, axis);
      return keepdims ? places.expandDims(axis) : places;
    },
    { gives: always('int64') },
  );

/** Before opset 13, a row is all the axes from `axis` on. */
const overRows = (compute: (x: Tensor, axis: number) => Tensor): OnnxOp =>
  define(1, { axis: NO_NUMBER }, ([x], { opset, axis = opset < 13 ? 1 : -1 }) => {
    const along = axisOf(axis, x.rank);
    return opset < 13
      ? compute(x.reshape([...x.shape.slice(0, along), sizeOf(x.shape.slice(along))]), along).reshape(x.shape)
      : compute(x, along);
  });

const running = (scan: typeof ops.cumsum): OnnxOp =>
  define(2, { exclusive: 0, reverse: 0 }, ([x, axis], { exclusive, reverse }) =>
    scan(x, numberOf('the axis', axis), exclusive > 0, reverse > 0),
  );

const topK = define(
  [1, 2],
  { axis: -1, k: 0, largest: 1, sorted: 1 },
  ([x, count], { axis, largest, k }) => {
    const [rows, wanted] = [x.moveAxis(axis, -1), count ? numberOf('K', count) : k];
    if (integerOf('K', wanted, 0) > rows.shape.at(-1)!)
      throw invalid(`K is ${wanted}, past axis ${axis} of shape ${show(x.shape)}`);
    const places = largest ? rows.topk(wanted).indices : sliceAlong(rows.argSort(), x.rank - 1, 0, wanted);
    return [rows.gather(places, -1, x.rank - 1), places].map((each) => each.moveAxis(-1, axis));
  },
  { gives: ([dtype]) => [dtype, 'int64'] },
);

const LOSS = { ignore_index: NO_NUMBER, reduction: 'mean' };

function likelihoodLoss(
  [logs, labels, weights]: readonly Tensor[],
  { ignore_index, reduction }: typeof LOSS,
): Tensor {
  const counts =
    ignore_index === undefined
      ? constant({ dtype: 'bool', shape: labels.shape }, 1)
      : labels.notEqual(ignore_index);
  const classes = indicesOf(labels).where(counts, 0);
  const shares = (weights?.gather(classes) ?? constant({ dtype: logs.dtype, shape: [] }, 1)).where(counts, 0);
  const losses = logs.moveAxis(1, -1).gather(classes, -1, classes.rank).mul(shares).neg().where(counts, 0);
  if (oneOf('reduction', reduction, ['none', 'sum', 'mean']) === 'none') return losses;
  return reduction === 'sum' ? losses.sum() : losses.sum().div(shares.sum());
}

export const reductionOps: OnnxOps = {
  ReduceSum: reduction(ops.sum),
  ReduceProd: reduction(ops.prod),
  ReduceMean: reduction(mean),
  ReduceMax: reduction((x, ...rest) => (isBool(x.dtype) ? x.any(...rest) : x.max(...rest))),
  ReduceMin: reduction((x, ...rest) => (isBool(x.dtype) ? x.all(...rest) : x.min(...rest))),
  ReduceL1: reduction((x, ...rest) => x.abs().sum(...rest)),
  ReduceL2: reduction(ops.euclideanNorm),
  ReduceSumSquare: reduction((x, ...rest) => x.square().sum(...rest)),
  ReduceLogSum: reduction((x, ...rest) => x.sum(...rest).log()),
  ReduceLogSumExp: reduction(ops.logSumExp),
  ArgMax: extreme(ops.argMax),
  ArgMin: extreme(ops.argMin),
  Softmax: overRows(ops.softmax),
  LogSoftmax: overRows(ops.logSoftmax),
  Hardmax: overRows((x, axis) => x.argMax(axis).oneHot(x.shape[axis]).moveAxis(-1, axis)),
  CumSum: running(ops.cumsum),
  CumProd: running(ops.cumprod),
  TopK: topK,
  NegativeLogLikelihoodLoss: inFloat32(define([2, 3], LOSS, likelihoodLoss)),
  SoftmaxCrossEntropyLoss: inFloat32(
    define([2, 3], LOSS, ([scores, ...rest], attrs) => {
      const logs = scores.logSoftmax(1);
      return [likelihoodLoss([logs, ...rest], attrs), logs];
    }),
  ),
};
