// The primitives that make or place values. The planner builds each from fused elementwise kernels.

import { bytesPerElement, type DeviceArray, type DType } from '../dtype.js';
import type { Quantization } from '../quantization.js';
import { sameShape, specOf, type Spec } from '../shape.js';
import { invalid, show, type Status } from '../status.js';
import { always, family } from './record.js';
import { checkRegion, type Region } from './views.js';

/** A buffer of the caller's own, which only an engine in the caller's thread can be given. */
export interface Loan {
  readonly buffer: object;
  readonly giveBack: () => void;
}

/** What an upload holds. */
export interface Contents {
  data: DeviceArray;
  /** Part of a file: it may wait for the device, so as to need little memory on its way. */
  isBulk?: boolean;
  /** Each of these takes the place of the data. A copy from another device may bring a failure. */
  failure?: Status;
  pixels?: ImageBitmap | Uint8ClampedArray<ArrayBuffer>;
  loan?: Loan;
}

/** What an optimizer's step checks before it changes anything. */
export interface StepChecks {
  /** What an error calls each of the checked tensors. */
  readonly checked: readonly string[];
  /** Whether the first of them is the loss, which need only be finite. */
  readonly hasLoss: boolean;
  /** The largest magnitude that the others may hold. */
  readonly limit: number;
}

function assigned(inputs: readonly Spec[]): Spec[] {
  const current = inputs.slice(0, inputs.length / 2);
  current.forEach(({ dtype, shape }, i) => {
    const next = inputs[current.length + i];
    if (next.dtype !== dtype || !sameShape(next.shape, shape)) {
      throw invalid(
        `the variable is ${dtype} ${show(shape)}, but the value is ${next.dtype} ${show(next.shape)}`,
      );
    }
  });
  return current;
}

export const storagePrimitives = family({
  Upload: {
    shape: (_: readonly Spec[], attrs: Spec & Contents): Spec => specOf(attrs),
    isUnique: true,
  },

  Fill: {
    shape: (_: readonly Spec[], { dtype, shape }: Omit<Spec, 'quantization'> & { value: number }): Spec => ({
      dtype,
      shape,
    }),
    isGenerated: true,
  },

  /** 0, 1, 2 and so on. */
  Iota: {
    shape: (_: readonly Spec[], { length }: { length: number }): Spec => ({
      dtype: 'int32',
      shape: [length],
    }),
    isGenerated: true,
  },

  Concat: {
    shape(parts: readonly Spec[], { axis }: { axis: number }): Spec {
      const { dtype, shape } = parts[0];
      const others = shape.toSpliced(axis, 1);
      let length = 0;
      for (const part of parts) {
        if (part.shape.length !== shape.length || !sameShape(part.shape.toSpliced(axis, 1), others)) {
          throw invalid(`shapes ${show(shape)} and ${show(part.shape)} may differ only along axis ${axis}`);
        }
        length += part.shape[axis];
      }
      return { dtype, shape: shape.with(axis, length) };
    },
  },

  /** The transpose of Concat. The parts are views. */
  Split: {
    shape: ([x]: readonly Spec[], { axis, sizes }: { axis: number; sizes: readonly number[] }): Spec[] =>
      sizes.map((size) => ({ dtype: x.dtype, shape: x.shape.with(axis, size) })),
  },

  /** A third input, an int32 that has been checked, moves the block by that many times `shiftUnit` elements. */
  SliceUpdate: {
    shape([x, update]: readonly Spec[], region: Region & { shiftUnit?: number }): Spec {
      checkRegion(x.shape, update.shape, region);
      return x;
    },
  },

  /** The same bytes as another dtype. A narrower one adds a last axis, and a wider one takes the last axis away. */
  Bitcast: {
    shape([x]: readonly Spec[], { dtype }: { dtype: DType }): Spec {
      const parts = bytesPerElement(x.dtype) / bytesPerElement(dtype);
      if (parts >= 1) return { dtype, shape: parts > 1 ? [...x.shape, parts] : x.shape };
      if (x.shape.at(-1) === 1 / parts) return { dtype, shape: x.shape.slice(0, -1) };
      throw invalid(
        `one ${dtype} takes a last axis of ${1 / parts} ${x.dtype}, but the shape is ${show(x.shape)}`,
      );
    },
  },

  /** Takes the bytes of some blocks, and the floats that they stand for, which are there only to get the gradient. */
  FromBlocks: {
    shape: (
      [, { dtype, shape }]: readonly Spec[],
      { quantization }: { quantization: Quantization },
    ): Spec => ({ dtype, shape, quantization }),
  },

  /** A variable's first value. */
  Variable: { shape: ([initial]: readonly Spec[]): Spec => initial, isUnique: true, takesPacked: always },

  /** Takes the values of some variables, then as many new ones. If any new one failed, all keep the old. */
  Assign: { shape: assigned, assigns: true, isUnique: true },

  /**
   * An Assign whose inputs are followed by the tensors to check. If one of those is too large or NaN, all variables keep
   * their values. After them it gives the loss again, as a value that fails if the step was left out.
   */
  OptimizerStep: {
    shape(inputs: readonly Spec[], { checked, hasLoss }: StepChecks): Spec[] {
      const end = inputs.length - checked.length;
      return [...assigned(inputs.slice(0, end)), ...(hasLoss ? [inputs[end]] : [])];
    },
    assigns: true,
    mayFail: true,
    isUnique: true,
  },

  /** Has the page log its input. */
  Print: {
    shape: (_: readonly Spec[], __: { verbose: boolean }): Spec[] => [],
    hasEffect: true,
    isUnique: true,
  },
});

export type StorageOp = keyof typeof storagePrimitives;
