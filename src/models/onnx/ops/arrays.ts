// ONNX's ops that make, shape, cut and join tensors.

import { asTensor, checkRank, constant, iota } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { concat } from '../../../ops/joining.js';
import { axesOf, axisOf, integerOf, integersOf, oneOf, shapeOf } from '../../../protocol/arguments.js';
import { broadcastShapes, countOfParts, indicesUpTo, sizeOf } from '../../../protocol/shape.js';
import { invalid } from '../../../protocol/status.js';
import { always } from '../../foreign-op.js';
import { pad, range, reverseSequence } from '../../ops/arrays.js';
import { mod } from '../../ops/division.js';
import { wholeNumbers } from '../../ops/searches.js';
import { indicesOf, numbersOf } from '../../shapes/known.js';
import { byAttribute, define, direct, inFloat32, NO_NUMBER, NO_NUMBERS, type OnnxOps } from './definition.js';

const MOVES = { onlyMoves: true };

const sizes = (values: readonly number[], shape = [values.length]): Tensor =>
  wholeNumbers(values, 'int64', shape);

/** A list of numbers that is an attribute in early opsets, and an input in later ones. */
const eitherOf = (
  name: string,
  input: Tensor | undefined,
  attribute: readonly number[] | undefined,
): readonly number[] | undefined => (input ? numbersOf(name, input) : attribute);

const SLICE = { starts: NO_NUMBERS, ends: NO_NUMBERS, axes: NO_NUMBERS };

function slice([x, ...given]: readonly Tensor[], attrs: typeof SLICE): Tensor {
  const [starts = [], ends = [], axes = indicesUpTo(starts.length), steps = starts.map(() => 1)] = [
    attrs.starts,
    attrs.ends,
    attrs.axes,
    undefined,
  ].map((attribute, i) => eitherOf('the bounds of a slice', given[i], attribute));
  if ([ends, axes, steps].some(({ length }) => length !== starts.length))
    throw invalid('its starts, ends, axes and steps differ in length');
  const entries = axesOf(axes, x.rank);
  // A bound is often the largest int64, which a number does not hold exactly.
  const along = (values: readonly number[], otherwise: (size: number) => number): number[] =>
    x.shape.map((size, axis) =>
      Math.max(Math.min(values[entries.indexOf(axis)] ?? otherwise(size), size + 1), -size - 1),
    );
  return x.stridedSlice(
    along(starts, () => 0),
    along(ends, (size) => size),
    along(steps, () => 1),
  );
}

/** Where each place of a padded axis takes its value from. */
const SOURCES = {
  edge: (at: Tensor, size: number): Tensor => at.clipByValue(0, size - 1),
  wrap: (at: Tensor, size: number): Tensor => mod(at, asTensor(size, 'int32')),
  reflect: (at: Tensor, size: number): Tensor =>
    ops.sub(
      size - 1,
      SOURCES.wrap(at, Math.max(2 * size - 2, 1))
        .sub(size - 1)
        .abs(),
    ),
};

/** A negative margin cuts. */
function padded(x: Tensor, margins: readonly number[][], mode: string, value?: Tensor): Tensor {
  const starts = margins.map(([before]) => Math.max(-before, 0));
  const kept = x.slice(
    starts,
    margins.map(([, after], axis) =>
      integerOf('a size after cutting', x.shape[axis] - starts[axis] + Math.min(after, 0), 0),
    ),
  );
  const added = margins.map((pair) => pair.map((margin) => Math.max(margin, 0)));
  const kind = oneOf('the mode', mode, ['constant', 'edge', 'wrap', 'reflect']);
  if (kind === 'constant') return pad(kept, added, value);
  if (kind === 'reflect' && added.every((pair, axis) => Math.max(...pair) < kept.shape[axis]))
    return kept.mirrorPad(added, kind);
  return added.reduce((y, [before, after], axis) => {
    const size = y.shape[axis];
    return before + after === 0
      ? y
      : y.gather(SOURCES[kind](iota(before + size + after).sub(before), size), axis);
  }, kept);
}

function sizesOfParts(length: number, count: number): number[] {
  const size = Math.ceil(length / count);
  return indicesUpTo(count).map((i) => Math.max(Math.min(size, length - i * size), 0));
}

/** Both go through six axes: the batch, the channel, the place in a block and that of the block. */
const blockOps: OnnxOps = {
  DepthToSpace: define(1, { blocksize: 0, mode: 'DCR' }, ([x], { blocksize: side, mode }) => {
    const [batch, depth, height, width] = checkRank('the input', x, 4).shape;
    const channels = depth / integerOf('blocksize', side, 1) ** 2;
    const blocks =
      oneOf('the mode', mode, ['DCR', 'CRD']) === 'DCR'
        ? x
            .moveAxis(1, -1)
            .reshape([batch, height, width, side, side, channels])
            .transpose([0, 1, 3, 2, 4, 5])
        : x
            .moveAxis(1, -1)
            .reshape([batch, height, width, channels, side, side])
            .transpose([0, 1, 4, 2, 5, 3]);
    return blocks.reshape([batch, height * side, width * side, channels]).moveAxis(-1, 1);
  }),
  SpaceToDepth: define(1, { blocksize: 0 }, ([x], { blocksize: side }) => {
    const [batch, channels, height, width] = checkRank('the input', x, 4).shape;
    const [rows, columns] = [height / integerOf('blocksize', side, 1), width / side];
    const blocks = x
      .moveAxis(1, -1)
      .reshape([batch, rows, side, columns, side, channels])
      .transpose([0, 1, 3, 2, 4, 5]);
    return blocks.reshape([batch, rows, columns, side * side * channels]).moveAxis(-1, 1);
  }),
};

export const arrayOps: OnnxOps = {
  ...blockOps,
  Identity: direct(1, (x) => x),
  Shape: define(1, { start: 0, end: NO_NUMBER }, ([x], { start, end }) => sizes(x.shape.slice(start, end)), {
    gives: always('int64'),
  }),
  Size: direct(1, (x) => sizes([x.size], []), { gives: always('int64') }),
  // The loader passes the attribute `value`, which is a tensor, as a second input.
  ConstantOfShape: define(
    [1, 2],
    {},
    ([shape, value]) => (value?.reshape([]) ?? asTensor(0)).broadcastTo(numbersOf('the shape', shape)),
    {
      gives: ([, dtype = 'float32']) => [dtype],
    },
  ),
  Range: inFloat32(define(3, { stash_type: 1 }, range, { sizedBy: [0, 1, 2] })),
  EyeLike: define(
    1,
    { dtype: NO_NUMBER, k: 0 },
    ([x], { k }) => {
      const [rows, columns] = checkRank('the input', x, 2).shape;
      return iota(columns).sub(iota(rows).expandDims(1)).equal(k);
    },
    { gives: byAttribute('dtype') },
  ),
  Trilu: define([1, 2], { upper: 1 }, ([x, k], { upper }) => {
    const [rows, columns] = checkRank('the input', x, 2, Infinity).shape.slice(-2);
    const above = iota(columns).sub(iota(rows).expandDims(1));
    return x.where(
      above[upper ? 'greaterEqual' : 'lessEqual'](k ? indicesOf(k).reshape([]) : 0),
      constant(x, 0),
    );
  }),

  Reshape: define(
    2,
    { allowzero: 0 },
    ([x, shape], { allowzero }) =>
      x.reshape(
        numbersOf('the shape', shape).map((size, axis) => (size === 0 && !allowzero ? x.shape[axis] : size)),
      ),
    MOVES,
  ),
  Flatten: define(
    1,
    { axis: 1 },
    ([x], { axis }) => {
      const cut = axis === x.rank ? axis : axisOf(axis, x.rank);
      return x.reshape([sizeOf(x.shape.slice(0, cut)), sizeOf(x.shape.slice(cut))]);
    },
    MOVES,
  ),
  Squeeze: define(
    [1, 2],
    { axes: NO_NUMBERS },
    ([x, axes], attrs) => x.squeeze(eitherOf('the axes', axes, attrs.axes)),
    MOVES,
  ),
  Unsqueeze: define(
    [1, 2],
    { axes: NO_NUMBERS },
    ([x, given], attrs) => {
      const axes = eitherOf('the axes', given, attrs.axes) ?? [];
      const added = axesOf(axes, x.rank + axes.length).sort((a, b) => a - b);
      return x.reshape(added.reduce((shape, axis) => shape.toSpliced(axis, 0, 1), x.shape));
    },
    MOVES,
  ),
  Transpose: define(1, { perm: NO_NUMBERS }, ([x], { perm }) => x.transpose(perm), MOVES),
  Expand: direct(
    2,
    (x, shape) => x.broadcastTo(broadcastShapes(x.shape, shapeOf(numbersOf('the shape', shape)))),
    MOVES,
  ),
  Tile: direct(2, (x, counts) => x.tile(numbersOf('the repeats', counts)), MOVES),
  Concat: define([1, Infinity], { axis: 1 }, (inputs, { axis }) => {
    // PyTorch joins empty vectors to tensors of any rank.
    const filled = inputs.filter(({ size }) => size > 0);
    return concat(filled.length > 0 ? filled : inputs, axis);
  }),
  Split: define(
    [1, 2],
    { axis: 0, split: NO_NUMBERS, num_outputs: NO_NUMBER },
    ([x, given], { axis, split, outputs, num_outputs = outputs }) =>
      x.split(
        eitherOf('the sizes', given, split) ??
          sizesOfParts(x.shape[axisOf(axis, x.rank)], countOfParts(num_outputs)),
        axis,
      ),
  ),
  Slice: define([1, 5], SLICE, slice, MOVES),
  Pad: define(
    [1, 4],
    { mode: 'constant', pads: NO_NUMBERS, value: 0 },
    ([x, given, value, chosen], attrs) => {
      const axes = axesOf(chosen && numbersOf('the axes', chosen), x.rank);
      const pads = integersOf(
        'the pads',
        eitherOf('the pads', given, attrs.pads) ?? [],
        -Infinity,
        2 * axes.length,
      );
      const margins = x.shape.map((_, axis) =>
        axes.includes(axis) ? [0, axes.length].map((side) => pads[side + axes.indexOf(axis)]) : [0, 0],
      );
      return padded(x, margins, attrs.mode, value?.size ? value.reshape([]) : asTensor(attrs.value, x.dtype));
    },
  ),
  CenterCropPad: define(2, { axes: NO_NUMBERS }, ([x, shape], attrs) => {
    const [axes, wanted] = [axesOf(attrs.axes, x.rank), numbersOf('the shape', shape)];
    const growths = x.shape.map((size, axis) => (wanted[axes.indexOf(axis)] ?? size) - size);
    return padded(
      x,
      growths.map((growth) => [Math.trunc(growth / 2), growth - Math.trunc(growth / 2)]),
      'constant',
    );
  }),
  ReverseSequence: define(2, { batch_axis: 1, time_axis: 0 }, ([x, lengths], attrs) =>
    reverseSequence(x, lengths, attrs.batch_axis, attrs.time_axis),
  ),
};
