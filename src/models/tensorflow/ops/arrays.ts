// TensorFlow's ops that make, shape, cut and index tensors.

import { asTensor, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { concat, stack } from '../../../ops/joining.js';
import { where } from '../../../ops/selection.js';
import { withChannelsLast } from '../../../ops/windows.js';
import { axisOf, shapeOf } from '../../../protocol/arguments.js';
import type { DType } from '../../../protocol/dtype.js';
import { whole } from '../../../protocol/fields.js';
import { invalid, show } from '../../../protocol/status.js';
import { always, likeInput, type OutputDTypes } from '../../foreign-op.js';
import { gather, pad, range, reverseSequence } from '../../ops/arrays.js';
import {
  dependsOnValues,
  indicesOf,
  knownDistance,
  knownValues,
  numberOf,
  numbersOf,
  pairsOf,
  partlyKnown,
} from '../../shapes/known.js';
import { byAttribute, define, inFloat32, type TfAttributes, type TfOps } from './definition.js';

const MOST_PARTS = 2 ** 16;

const sizeType = byAttribute('out_type', 'int32');
const integers = (values: number | readonly number[]): Tensor => asTensor(values, 'int32');
const unchanged = define(1, ([x]) => x);

/** Outputs with the dtype of one input, as many as the attribute `count` says. */
const parts =
  (count: string, input: number): OutputDTypes =>
  (dtypes, attrs) =>
    new Array<DType>(whole(0, MOST_PARTS)(count, attrs[count] as never)).fill(dtypes[input]);

/** An index, or the start of a range of known length, may depend on values, as a loop's counter does. That axis is gathered. */
function stridedSlice([x, begin, end, strides]: readonly Tensor[], attrs: TfAttributes): Tensor {
  const [fromStart, toEnd, ellipsis, added, dropped] = [
    'begin',
    'end',
    'ellipsis',
    'new_axis',
    'shrink_axis',
  ].map((name) => (attrs[`${name}_mask`] ?? 0) as number);
  const marks = (mask: number, entry: number): boolean => ((mask >> entry) & 1) === 1;
  const [starts, stops] = [[...partlyKnown(begin)], [...partlyKnown(end)]];
  const steps = numbersOf('the strides', strides);
  const takesAxis = starts.map((_, entry) => !marks(ellipsis | added, entry));
  const skipped = x.rank - takesAxis.filter(Boolean).length;
  let [source, axis] = [x, 0];
  starts.forEach((start, entry) => {
    const moves = takesAxis[entry] && Number.isNaN(start);
    const isBlock = moves && !marks(fromStart | toEnd, entry) && steps[entry] > 0;
    const length = marks(dropped, entry) ? 1 : isBlock ? knownDistance(begin, end, entry) : undefined;
    if (moves && length !== undefined) {
      const index = indicesOf(ops.slice(begin, entry, 1));
      const first = where(ops.less(index, 0), ops.add(index, x.shape[axis]), index);
      source = ops.gather(source, ops.add(first, iota(Math.max(length, 0))), axis);
      [starts[entry], stops[entry]] = [0, length];
    }
    axis += marks(ellipsis, entry) ? skipped : Number(takesAxis[entry]);
  });
  const settled = (bounds: readonly number[], open: number): number[] =>
    bounds.map((bound, entry) => {
      if (!Number.isNaN(bound)) return bound;
      if (marks(open | ellipsis | added | dropped, entry)) return 0;
      throw dependsOnValues('the bounds of a slice');
    });
  const [first, last] = [settled(starts, fromStart), settled(stops, toEnd)];
  return ops.stridedSlice(source, first, last, steps, fromStart, toEnd, ellipsis, added, dropped);
}

function spaceToDepth(images: Tensor, block: number): Tensor {
  const [batch, height, width, channels] = images.shape;
  const [rows, columns] = [height / block, width / block];
  const blocks = ops.reshape(images, [batch, rows, block, columns, block * channels]);
  return ops.reshape(ops.transpose(blocks, [0, 1, 3, 2, 4]), [
    batch,
    rows,
    columns,
    block * block * channels,
  ]);
}

/** Looks up `wanted` in a hash table, which the loader has replaced with its keys and its values. */
function lookup([keys, values, wanted, otherwise]: readonly Tensor[]): Tensor {
  if (keys.size === 0) return ops.broadcastTo(otherwise, wanted.shape);
  const order = ops.argSort(keys);
  const sorted = ops.gather(keys, order);
  const places = ops.reshape(
    ops.minimum(ops.searchSorted(sorted, ops.flatten(wanted)), keys.size - 1),
    wanted.shape,
  );
  const found = ops.gather(ops.gather(values, order), places);
  return where(ops.equal(ops.gather(sorted, places), wanted), found, otherwise);
}

export const arrayOps: TfOps = {
  Identity: unchanged,
  Snapshot: unchanged,
  PlaceholderWithDefault: unchanged,
  StopGradient: define(1, ([x]) => ops.stopGradient(x)),
  PreventGradient: define(1, ([x]) => ops.stopGradient(x)),

  Shape: define(1, ([x]) => integers(x.shape), sizeType),
  ShapeN: define(
    [1, Infinity],
    (inputs) => inputs.map((x) => integers(x.shape)),
    (dtypes, attrs) => dtypes.flatMap(() => sizeType(dtypes, attrs)),
  ),
  Size: define(1, ([x]) => integers(x.size), sizeType),
  Rank: define(1, ([x]) => integers(x.rank), always('int32')),
  BroadcastArgs: define(2, (shapes) => {
    const [a, b] = shapes.map((x) =>
      constant({ dtype: 'int32', shape: shapeOf(numbersOf('a shape', x)) }, 0),
    );
    return integers(ops.add(a, b).shape);
  }),

  Fill: define(2, ([shape, value]) => ops.broadcastTo(value, numbersOf('the shape', shape)), likeInput(1)),
  ZerosLike: define(1, ([x]) => ops.zerosLike(x)),
  OnesLike: define(1, ([x]) => ops.onesLike(x)),
  Range: define(3, range),
  LinSpace: inFloat32(
    define(3, ([start, stop, num]) => {
      const count = whole(1)('num', numberOf('num', num) as never);
      return ops.add(start, ops.mul(iota(count), ops.div(ops.sub(stop, start), Math.max(count - 1, 1))));
    }),
  ),
  OneHot: define(
    4,
    ([indices, depth, on, off], { axis = -1 }) =>
      ops.moveAxis(
        where(ops.oneHot(indicesOf(indices), numberOf('the depth', depth), 1, 0, 'bool'), on, off),
        -1,
        axis,
      ),
    likeInput(2),
  ),

  Reshape: define(2, ([x, shape]) => ops.reshape(x, numbersOf('the shape', shape))),
  BroadcastTo: define(2, ([x, shape]) => ops.broadcastTo(x, numbersOf('the shape', shape))),
  ExpandDims: define(2, ([x, axis]) => ops.expandDims(x, numberOf('the axis', axis))),
  Squeeze: define(1, ([x], { squeeze_dims = [] }) => ops.squeeze(x, squeeze_dims as number[])),
  Transpose: define(2, ([x, order]) => ops.transpose(x, numbersOf('the order', order))),
  ConjugateTranspose: define(2, ([x, order]) => ops.transpose(ops.conj(x), numbersOf('the order', order))),
  InvertPermutation: define(1, ([x]) => {
    const order = knownValues(x);
    return order ? integers(order.map((_, axis) => order.indexOf(axis))) : ops.argSort(x);
  }),
  Tile: define(2, ([x, counts]) => ops.tile(x, numbersOf('the multiples', counts))),
  ReverseV2: define(2, ([x, axes]) => ops.reverse(x, numbersOf('the axes', axes))),
  ReverseSequence: define(2, ([x, lengths], { seq_dim, batch_dim = 0 }) =>
    reverseSequence(x, lengths, batch_dim as number, seq_dim as number),
  ),
  Roll: define(3, ([x, shift, axes]) =>
    ops.roll(x, numbersOf('the shift', shift), numbersOf('the axes', axes)),
  ),
  Pad: define(2, ([x, paddings]) => pad(x, pairsOf('the paddings', paddings))),
  PadV2: define(3, ([x, paddings, value]) => pad(x, pairsOf('the paddings', paddings), value)),
  MirrorPad: define(2, ([x, paddings], { mode }) =>
    ops.mirrorPad(x, pairsOf('the paddings', paddings), String(mode).toLowerCase() as 'reflect'),
  ),
  SpaceToBatchND: define(3, ([x, block, paddings]) =>
    ops.spaceToBatchND(x, numbersOf('the block', block), pairsOf('the paddings', paddings)),
  ),
  BatchToSpaceND: define(3, ([x, block, crops]) =>
    ops.batchToSpaceND(x, numbersOf('the block', block), pairsOf('the crops', crops)),
  ),
  DepthToSpace: define(1, ([x], { block_size, data_format }) =>
    ops.depthToSpace(x, block_size!, data_format as 'NHWC'),
  ),
  SpaceToDepth: define(1, ([x], { block_size, data_format = 'NHWC' }) =>
    withChannelsLast(x, data_format, (images) => spaceToDepth(images, block_size!)),
  ),

  Pack: define([1, Infinity], (inputs, { axis }) => stack(inputs, axis)),
  Unpack: define(
    1,
    ([x], { axis = 0, num }) => {
      if (x.shape[axisOf(axis, x.rank)] === num) return ops.unstack(x, axis);
      throw invalid(`shape ${show(x.shape)} does not have ${show(num)} slices along axis ${axis}`);
    },
    parts('num', 0),
  ),
  Concat: define([2, Infinity], ([axis, ...rest]) => concat(rest, numberOf('the axis', axis)), likeInput(1)),
  ConcatV2: define([2, Infinity], (inputs) =>
    concat(inputs.slice(0, -1), numberOf('the axis', inputs.at(-1)!)),
  ),
  Split: define(
    2,
    ([axis, x], { num_split }) => ops.split(x, num_split as number, numberOf('the axis', axis)),
    parts('num_split', 1),
  ),
  SplitV: define(
    3,
    ([x, sizes, axis]) => ops.split(x, numbersOf('the sizes', sizes), numberOf('the axis', axis)),
    parts('num_split', 0),
  ),
  Slice: define(3, ([x, begin, size]) => {
    const starts = partlyKnown(begin).map((start, i) =>
      Number.isNaN(start) ? ops.slice(begin, i, 1) : start,
    );
    return ops.slice(x, starts, numbersOf('the size', size));
  }),
  StridedSlice: define(4, stridedSlice),

  Gather: define(2, ([x, indices]) => gather(x, indices, 0)),
  GatherV2: define(3, ([x, indices, axis], { batch_dims }) =>
    gather(x, indices, numberOf('the axis', axis), batch_dims),
  ),
  ResourceGather: define(2, ([x, indices], { batch_dims = 0 }) => gather(x, indices, batch_dims, batch_dims)),
  Lookup: define(4, lookup, likeInput(1)),
  GatherNd: define(2, ([x, indices]) => ops.gatherND(x, indicesOf(indices))),
  ScatterNd: define(
    3,
    ([indices, updates, shape]) => ops.scatterND(indicesOf(indices), updates, numbersOf('the shape', shape)),
    likeInput(1),
  ),
  SparseToDense: define(
    4,
    ([indices, shape, values, rest]) => {
      const places = indicesOf(indices.rank < 2 ? ops.reshape(indices, [-1, 1]) : indices);
      const dense = ops.broadcastTo(rest, numbersOf('the shape', shape));
      return ops.tensorScatterUpdate(dense, places, ops.broadcastTo(values, [places.shape[0]]));
    },
    likeInput(2),
  ),
  TensorScatterUpdate: define(3, ([x, indices, updates]) =>
    ops.tensorScatterUpdate(x, indicesOf(indices), updates),
  ),
  TensorScatterAdd: define(3, ([x, indices, updates]) =>
    ops.tensorScatterAdd(x, indicesOf(indices), updates),
  ),
  TensorScatterSub: define(3, ([x, indices, updates]) =>
    ops.tensorScatterAdd(x, indicesOf(indices), ops.neg(updates)),
  ),
};
