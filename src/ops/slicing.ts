// Ops that take a tensor apart. Their results are views.

import { op } from '../core/op.js';
import { asTensor, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { axesOf, axisOf, integerOf, integersOf, repeated, type Axes } from '../protocol/arguments.js';
import { countOfParts } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { concat } from './joining.js';
import { Split } from './parts.js';
import { Slice, sliceAlong } from './regions.js';
import { reshape } from './shapes.js';

/**
 * Slices as Python does. Bit `i` of a mask marks entry `i`: it runs from the start, runs to the end,
 * stands for all axes not named, inserts an axis, or takes one index and drops the axis.
 */
export const stridedSlice = op(
  'stridedSlice',
  (
    x: TensorLike,
    begin: readonly number[],
    end: readonly number[],
    strides?: readonly number[],
    beginMask: number = 0,
    endMask: number = 0,
    ellipsisMask: number = 0,
    newAxisMask: number = 0,
    shrinkAxisMask: number = 0,
  ): Tensor => {
    const value = asTensor(x);
    const starts = integersOf('begin', begin);
    const stops = integersOf('end', end, -Infinity, starts.length);
    const steps = strides ? integersOf('strides', strides, -Infinity, starts.length) : starts.map(() => 1);
    if (steps.includes(0)) throw invalid(`the strides ${show(steps)} must not hold 0`);
    const marks = (mask: number, entry: number): boolean =>
      ((integerOf('a mask', mask, 0) >> entry) & 1) === 1;
    const named = starts.filter((_, entry) => !marks(ellipsisMask | newAxisMask, entry)).length;
    if (named > value.rank) throw invalid(`${named} axes are sliced, but the shape is ${show(value.shape)}`);
    if (ellipsisMask & (ellipsisMask - 1))
      throw invalid(`ellipsisMask ${ellipsisMask} marks more than one entry`);

    const block = {
      begin: value.shape.map(() => 0),
      steps: value.shape.map(() => 1),
      shape: [...value.shape],
    };
    const shape: number[] = [];
    let axis = 0;
    steps.forEach((step, entry) => {
      if (marks(ellipsisMask, entry))
        return void shape.push(...value.shape.slice(axis, (axis += value.rank - named)));
      if (marks(newAxisMask, entry)) return void shape.push(1);
      const length = value.shape[axis];
      const wrap = (index: number): number => (index < 0 ? index + length : index);
      if (marks(shrinkAxisMask, entry)) {
        const index = wrap(starts[entry]);
        if (index < 0 || index >= length)
          throw invalid(`index ${starts[entry]} is out of range for size ${length}`);
        [block.begin[axis], block.shape[axis]] = [index, 1];
      } else {
        const [first, last] = step > 0 ? [0, length] : [length - 1, -1];
        const clamp = (index: number): number =>
          Math.min(Math.max(wrap(index), Math.min(first, last)), Math.max(first, last));
        const from = marks(beginMask, entry) ? first : clamp(starts[entry]);
        const count = Math.max(
          Math.ceil(((marks(endMask, entry) ? last : clamp(stops[entry])) - from) / step),
          0,
        );
        [block.begin[axis], block.steps[axis], block.shape[axis]] = [
          count > 0 ? from : 0,
          count > 1 ? step : 1,
          count,
        ];
        shape.push(count);
      }
      axis++;
    });
    return reshape(Slice([value], block), [...shape, ...value.shape.slice(axis)]);
  },
);

function sizesOfParts(given: number | readonly number[], length: number): number[] {
  if (typeof given === 'number') {
    if (length % integerOf('the number of parts', given, 1) !== 0) {
      throw invalid(`an axis of size ${length} does not split into ${given} equal parts`);
    }
    return new Array<number>(countOfParts(given)).fill(length / given);
  }
  countOfParts(given?.length);
  const sizes = integersOf('the sizes', given, -1);
  const rest = sizes.reduce((left, size) => left - Math.max(size, 0), length);
  const open = sizes.filter((size) => size < 0).length;
  if (open > 1 || rest < 0 || (open === 0 && rest > 0))
    throw invalid(`the sizes ${show(sizes)} do not add up to ${length}`);
  return sizes.map((size) => (size < 0 ? rest : size));
}

/** Cuts `x` into a number of equal parts, or into parts of given sizes, one of which may be -1. */
export const split = op(
  'split',
  (x: TensorLike, numOrSizeSplits: number | readonly number[], axis: number = 0): Tensor[] => {
    const value = asTensor(x);
    const along = axisOf(axis, value.rank);
    const sizes = sizesOfParts(numOrSizeSplits, value.shape[along]);
    return sizes.length === 0 ? [] : Split([value], { axis: along, sizes });
  },
);

/** The slices of `x` along an axis, each without that axis. */
export const unstack = op('unstack', (x: TensorLike, axis: number = 0): Tensor[] => {
  const value = asTensor(x);
  const along = axisOf(axis, value.rank);
  const parts = split(value, new Array<number>(countOfParts(value.shape[along])).fill(1), along);
  return parts.map((part) => reshape(part, value.shape.toSpliced(along, 1)));
});

/** Reverses the given axes, or all. */
export const reverse = op('reverse', (x: TensorLike, axis?: Axes): Tensor => {
  const value = asTensor(x);
  const flip = (turned: Tensor, each: number): Tensor =>
    sliceAlong(turned, each, value.shape[each] - 1, value.shape[each], -1);
  return axesOf(axis, value.rank).reduce(flip, value);
});

/** Shifts values along axes, bringing those that leave at the end back in at the start. */
export const roll = op('roll', (x: TensorLike, shift: number | readonly number[], axis: Axes): Tensor => {
  const value = asTensor(x);
  const axes = integersOf('the axes', typeof axis === 'object' ? axis : [axis]).map((each) =>
    axisOf(each, value.rank),
  );
  return repeated('shift', shift, axes.length, -Infinity).reduce((rolled, places, i) => {
    const length = value.shape[axes[i]];
    const tail = ((places % length) + length) % length;
    return tail > 0 ? concat(split(rolled, [length - tail, tail], axes[i]).reverse(), axes[i]) : rolled;
  }, value);
});
