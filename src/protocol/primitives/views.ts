// The primitives that only rearrange a value, and so move no bytes.

import type { AddedDeviceName, DeviceChoice } from '../devices.js';
import { broadcastsTo, sizeOf, type Shape, type Spec } from '../shape.js';
import { invalid, show } from '../status.js';
import { always, family } from './record.js';

/** Where a block of elements lies in a larger tensor: its first element and its step along each axis. */
export interface Region {
  readonly begin: readonly number[];
  readonly steps: readonly number[];
}

export function checkRegion(whole: Shape, part: Shape, { begin, steps }: Region): void {
  const fits = (length: number, axis: number): boolean => {
    const ends = [begin[axis], begin[axis] + (length - 1) * steps[axis]];
    if (length === 0) return begin[axis] >= 0 && begin[axis] <= whole[axis];
    return length > 0 && ends.every((at) => at >= 0 && at < whole[axis]);
  };
  if (part.length !== whole.length || !part.every(fits)) {
    throw invalid(`a block of shape ${show(part)} at ${show(begin)} does not fit in shape ${show(whole)}`);
  }
}

export const viewPrimitives = family({
  Identity: { shape: ([x]: readonly Spec[]): Spec => x, takesPacked: always },

  StopGradient: { shape: ([x]: readonly Spec[]): Spec => x, takesPacked: always },

  /** Keeps the optimizer from merging what is computed from it with what was computed from its input. */
  Barrier: { shape: ([x]: readonly Spec[]): Spec => x, isUnique: true, takesPacked: always },

  /** Between devices, the worker turns it into an upload. One that an op makes by itself `isImplicit`. */
  Copy: {
    shape: (
      [x]: readonly Spec[],
      _: Spec & {
        from: DeviceChoice | AddedDeviceName;
        to: DeviceChoice | AddedDeviceName;
        isImplicit: boolean;
      },
    ): Spec => x,
    takesPacked: always,
  },

  Reshape: {
    shape([x]: readonly Spec[], { shape }: { shape: Shape }): Spec {
      if (sizeOf(shape) !== sizeOf(x.shape)) {
        throw invalid(
          `shape ${show(x.shape)} has ${sizeOf(x.shape)} values, which do not fill ${show(shape)}`,
        );
      }
      return { dtype: x.dtype, shape };
    },
  },

  Transpose: {
    shape([x]: readonly Spec[], { order }: { order: readonly number[] }): Spec {
      if (order.length !== x.shape.length || !x.shape.every((_, axis) => order.includes(axis))) {
        throw invalid(`${show(order)} must name each axis of shape ${show(x.shape)} once`);
      }
      return { dtype: x.dtype, shape: order.map((axis) => x.shape[axis]) };
    },
  },

  BroadcastTo: {
    shape([x]: readonly Spec[], { shape }: { shape: Shape }): Spec {
      if (!broadcastsTo(x.shape, shape)) {
        throw invalid(`shape ${show(x.shape)} does not broadcast to ${show(shape)}`);
      }
      return { dtype: x.dtype, shape };
    },
  },

  Slice: {
    shape([x]: readonly Spec[], attrs: Region & { shape: Shape }): Spec {
      checkRegion(x.shape, attrs.shape, attrs);
      return { dtype: x.dtype, shape: attrs.shape };
    },
  },
});

export type ViewOp = keyof typeof viewPrimitives;

export const isView = (op: string): op is ViewOp => op in viewPrimitives;
