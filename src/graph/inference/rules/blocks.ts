// The ops that cut a block out of a tensor, write one into it, or add margins.

import { integersOf, marginsOf } from '../../../protocol/arguments.js';
import { sizeOf, type Shape } from '../../../protocol/shape.js';
import { Output } from '../../node.js';
import { UNKNOWN } from '../../partial-shape.js';
import type { Operand } from '../operand.js';
import { over, plus, times, type Rule, type Rules } from './rule.js';

type Margins = readonly Shape[];
type Offset = number | Shape | Output;

/** Where a block starts along each axis. The ops work out shapes as if an offset that is an input held zeros. */
function startOf(x: Operand, offset: Operand, begin: Offset): Shape {
  const given = begin instanceof Output ? [] : integersOf('begin', [begin].flat(), 0);
  offset.shape(0, 1);
  offset.suggestEmpty();
  return x.shape().map((_, axis) => given[axis] ?? 0);
}

const slice: Rule<{ begin: Offset; size?: number | Shape }> = ([x, offset], { begin, size = [] }) => {
  const sizes = integersOf('size', [size].flat(), UNKNOWN);
  const shape = startOf(x, offset, begin).map((start, axis) => {
    const wanted = sizes[axis] ?? UNKNOWN;
    x.suggest(axis, start + Math.max(wanted, 1));
    return wanted === UNKNOWN ? plus(x.size(axis), -start) : wanted;
  });
  return [shape];
};

const sliceUpdate: Rule<{ begin: Offset }> = ([x, update, offset], { begin }) => {
  const sizes = update.ofRank(x.shape().length);
  update.suggestEmpty();
  x.suggestLast(startOf(x, offset, begin).map((start, axis) => start + Math.max(sizes[axis], 1)));
  return [x.shape()];
};

/** The op clamps its bounds to the axis, so the size of a sliced axis is left unknown. */
const stridedSlice: Rule<{ begin: Shape } & Record<`${string}Mask`, number>> = ([x], args) => {
  const { ellipsisMask = 0, newAxisMask = 0, shrinkAxisMask = 0 } = args;
  const begin = integersOf('begin', args.begin);
  const marks = (mask: number, entry: number): boolean => ((mask >> entry) & 1) === 1;
  const named = begin.filter((_, entry) => !marks(ellipsisMask | newAxisMask, entry)).length;
  const sizes = x.shape(named);
  let axis = 0;
  const shape = begin.flatMap((index, entry) => {
    if (marks(ellipsisMask, entry)) return sizes.slice(axis, (axis += sizes.length - named));
    if (marks(newAxisMask, entry)) return [1];
    const isDropped = marks(shrinkAxisMask, entry);
    if (isDropped) x.suggest(axis, Math.abs(index) + 1);
    axis++;
    return isDropped ? [] : [UNKNOWN];
  });
  return [[...shape, ...sizes.slice(axis)]];
};

const pad: Rule<{ paddings: Margins; mode?: string }> = ([x], { paddings, mode }) => {
  const margins = marginsOf('paddings', paddings, x.known?.length);
  const sizes = x.ofRank(margins.length);
  // Only mirrorPad has a mode. It needs an axis that is longer than its margins.
  if (mode) x.suggestLast(margins.map((pair) => Math.max(...pair) + 1));
  return [margins.map(([before, after], axis) => plus(sizes[axis], before + after))];
};

const spaceToBatch: Rule<{ blockShape: Shape; paddings: Margins }> = ([x], { blockShape, paddings }) => {
  const block = integersOf('blockShape', blockShape, 1);
  const [batch, ...sizes] = x.shape(block.length + 1);
  const spatial = marginsOf('paddings', paddings, block.length).map(([before, after], i) => {
    x.suggest(i + 1, block[i] - ((before + after) % block[i]));
    return over(plus(sizes[i], before + after), block[i]);
  });
  return [[times(batch, ...block), ...spatial, ...sizes.slice(block.length)]];
};

const batchToSpace: Rule<{ blockShape: Shape; crops: Margins }> = ([x], { blockShape, crops }) => {
  const block = integersOf('blockShape', blockShape, 1);
  const [batch, ...sizes] = x.shape(block.length + 1);
  x.suggest(0, sizeOf(block));
  const spatial = marginsOf('crops', crops, block.length).map(([before, after], i) => {
    x.suggest(i + 1, Math.ceil((before + after) / block[i]));
    return plus(times(sizes[i], block[i]), -(before + after));
  });
  return [[over(batch, sizeOf(block)), ...spatial, ...sizes.slice(block.length)]];
};

export const blockRules: Rules = {
  slice,
  sliceUpdate,
  stridedSlice,
  'pad mirrorPad': pad,
  spaceToBatchND: spaceToBatch,
  batchToSpaceND: batchToSpace,
};
