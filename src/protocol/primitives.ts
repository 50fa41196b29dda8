// Every primitive that a program can hold. Both threads infer shapes from this one table.

import type { DeviceArray } from './dtype.js';
import { elementwiseRules } from './elementwise.js';
import { kernelRules } from './kernels.js';
import { reductionRules } from './reductions.js';
import { routineRules } from './routines.js';
import { checkLimits, sameShape, type Spec } from './shape.js';
import { invalid, show, type Status } from './status.js';
import { checkRegion, viewRules, type Region } from './views.js';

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

/** Whether the primitive's kernel checks the values of its inputs. */
export const checksInputs = (op: string): boolean =>
  op === 'Check' || op === 'Gather' || op === 'CrossEntropy';

export const assigns = (op: string): boolean => op === 'Assign' || op === 'OptimizerStep';

/** The primitives that make or place values. The planner builds each from fused elementwise kernels. */
const storageRules = {
  Upload: (_: readonly Spec[], { dtype, shape }: Spec & Contents): Spec => ({ dtype, shape }),

  Fill: (_: readonly Spec[], { dtype, shape }: Spec & { value: number }): Spec => ({ dtype, shape }),

  /** 0, 1, 2 and so on. */
  Iota: (_: readonly Spec[], { length }: { length: number }): Spec => ({ dtype: 'int32', shape: [length] }),

  Concat(parts: readonly Spec[], { axis }: { axis: number }): Spec {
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

  /** The transpose of Concat. The parts are views. */
  Split: ([x]: readonly Spec[], { axis, sizes }: { axis: number; sizes: readonly number[] }): Spec[] =>
    sizes.map((size) => ({ dtype: x.dtype, shape: x.shape.with(axis, size) })),

  /** A third input, an int32 that has been checked, moves the block by that many times `shiftUnit` elements. */
  SliceUpdate([x, update]: readonly Spec[], region: Region & { shiftUnit?: number }): Spec {
    checkRegion(x.shape, update.shape, region);
    return x;
  },

  /** A variable's first value. */
  Variable: ([initial]: readonly Spec[]): Spec => initial,

  /** Takes the values of some variables, then as many new ones. If any new one failed, all keep the old. */
  Assign: assigned,

  /**
   * An Assign whose inputs are followed by the tensors to check. If one of those is too large or NaN, all variables keep
   * their values. After them it gives the loss again, as a value that fails if the step was left out.
   */
  OptimizerStep(inputs: readonly Spec[], { checked, hasLoss }: StepChecks): Spec[] {
    const end = inputs.length - checked.length;
    return [...assigned(inputs.slice(0, end)), ...(hasLoss ? [inputs[end]] : [])];
  },

  /** Has the page log its input. */
  Print: (_: readonly Spec[], __: { verbose: boolean }): Spec[] => [],
};

const shapeRules = {
  ...storageRules,
  ...viewRules,
  ...elementwiseRules,
  ...reductionRules,
  ...kernelRules,
  ...routineRules,
};

export type Op = keyof typeof shapeRules;
export type StorageOp = keyof typeof storageRules;

/** The named, plain-data arguments of a primitive. */
export type Attrs<O extends Op> = Parameters<(typeof shapeRules)[O]>[1];

export function inferSpecs<O extends Op>(op: O, inputs: readonly Spec[], attrs: Attrs<O>): Spec[] {
  const rule = shapeRules[op] as (inputs: readonly Spec[], attrs: Attrs<O>) => Spec | Spec[];
  const result = rule(inputs, attrs);
  const specs = Array.isArray(result) ? result : [result];
  for (const { shape } of specs) checkLimits(shape);
  return specs;
}
