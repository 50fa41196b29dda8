// Strided layouts: the arithmetic that lets a view cost nothing.

import type { Attrs } from '../protocol/primitives/index.js';
import type { Region, ViewOp } from '../protocol/primitives/views.js';
import type { Node } from '../protocol/program.js';
import type { Shape } from '../protocol/shape.js';

/** Maps the coordinates of `shape` to the position `offset + coordinates . strides`. */
export interface StridedLayout {
  readonly shape: Shape;
  readonly strides: readonly number[];
  readonly offset: number;
}

export function denseLayout(shape: Shape): StridedLayout {
  const strides = new Array<number>(shape.length);
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) strides[axis] = stride;
  return { shape, strides, offset: 0 };
}

/** Whether the elements follow each other in row-major order, from whatever offset. */
export function isContiguous({ shape, strides }: StridedLayout): boolean {
  for (let axis = shape.length - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
    if (shape[axis] > 1 && strides[axis] !== stride) return false;
  }
  return true;
}

/** Whether every element's position is its row-major index. */
export const isDense = (layout: StridedLayout): boolean => layout.offset === 0 && isContiguous(layout);

export function sameLayout(a: StridedLayout, b: StridedLayout): boolean {
  return (
    a.offset === b.offset && a.shape.every((size, axis) => size === 1 || a.strides[axis] === b.strides[axis])
  );
}

/** The same positions in the same order, with as few axes as possible. */
export function collapse(layout: StridedLayout): StridedLayout {
  if (layout.shape.length <= 1 && layout.shape[0] !== 1) return layout;
  const shape: number[] = [];
  const strides: number[] = [];
  layout.shape.forEach((size, axis) => {
    if (size === 1) return;
    const stride = layout.strides[axis];
    const last = shape.length - 1;
    if (last >= 0 && strides[last] === stride * size) {
      shape[last] *= size;
      strides[last] = stride;
    } else {
      shape.push(size);
      strides.push(stride);
    }
  });
  return { shape, strides, offset: layout.offset };
}

function coordinatesOf(index: number, shape: Shape): number[] {
  return denseLayout(shape).strides.map((stride, axis) => Math.floor(index / stride) % shape[axis]);
}

/**
 * One layout that does the work of two: `outer` gives row-major indices into the shape of `inner`.
 * There is none when a step along an axis of `outer` would carry from one axis of `inner` into the next.
 */
export function compose(outer: StridedLayout, inner: StridedLayout): StridedLayout | undefined {
  if (isDense(inner)) return outer;
  const { shape, strides, offset } = collapse(inner);
  const positionOf = (coordinates: number[]): number =>
    coordinates.reduce((position, at, axis) => position + at * strides[axis], offset);
  const start = coordinatesOf(outer.offset, shape);
  const [lowest, highest] = [[...start], [...start]];
  const composed = outer.shape.map((size, outerAxis) => {
    if (size === 1) return 0;
    const next = coordinatesOf(outer.offset + outer.strides[outerAxis], shape);
    next.forEach((at, axis) => {
      (at < start[axis] ? lowest : highest)[axis] += (at - start[axis]) * (size - 1);
    });
    return positionOf(next) - positionOf(start);
  });
  if (shape.some((size, axis) => lowest[axis] < 0 || highest[axis] >= size)) return undefined;
  return { shape: outer.shape, strides: composed, offset: positionOf(start) };
}

export function broadcastLayout(
  { shape: from, strides, offset }: StridedLayout,
  shape: Shape,
): StridedLayout {
  const extra = shape.length - from.length;
  const stretched = shape.map((_, axis) =>
    axis < extra || from[axis - extra] === 1 ? 0 : strides[axis - extra],
  );
  return { shape, strides: stretched, offset };
}

/** Keeps the listed axes, in the listed order. */
export function permuteLayout(
  { shape, strides, offset }: StridedLayout,
  order: readonly number[],
): StridedLayout {
  return { shape: order.map((axis) => shape[axis]), strides: order.map((axis) => strides[axis]), offset };
}

export function regionLayout(whole: Shape, shape: Shape, { begin, steps }: Region): StridedLayout {
  const { strides } = denseLayout(whole);
  return {
    shape,
    strides: strides.map((stride, axis) => stride * steps[axis]),
    offset: strides.reduce((offset, stride, axis) => offset + stride * begin[axis], 0),
  };
}

const views: { [O in ViewOp]: (source: Shape, attrs: Attrs<O>) => StridedLayout } = {
  Identity: denseLayout,
  StopGradient: denseLayout,
  Barrier: denseLayout,
  Copy: denseLayout,
  Reshape: (_, { shape }) => denseLayout(shape),
  Transpose: (source, { order }) => permuteLayout(denseLayout(source), order),
  BroadcastTo: (source, { shape }) => broadcastLayout(denseLayout(source), shape),
  Slice: (source, attrs) => regionLayout(source, attrs.shape, attrs),
};

/** Where each element of a view lies in its source, by row-major index. */
export function viewLayout<O extends ViewOp>({ op, attrs }: Node<O>, source: Shape): StridedLayout {
  return views[op](source, attrs);
}
