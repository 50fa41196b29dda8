// What both threads know of a primitive. Its gradient stands beside its public function, in ops/.

import type { DeviceName } from '../devices.js';
import { isNarrow, type DType } from '../dtype.js';
import type { Spec } from '../shape.js';

export interface Primitive {
  /** The dtypes and shapes of its outputs. It throws where the inputs do not fit together. */
  readonly shape: (inputs: readonly Spec[], attrs: never) => Spec | Spec[];

  /** The devices that have a kernel for it. Any other runs its composite. Without this list, every device must have one. */
  readonly kernels?: readonly DeviceName[];
  /**
   * The dtypes that its kernels take, where that is not all of them. An input of another dtype is converted to the one
   * that it is computed in, if the kernels take that. Otherwise the composite runs, and without one the op is refused.
   */
  readonly takes?: (dtype: DType) => boolean;
  /** Whether it takes the input at this index quantised. Any other is dequantised first. */
  readonly takesPacked?: (index: number, inputs: readonly Spec[], attrs: never) => boolean | undefined;

  /** Set if its kernel checks the values of its inputs. It gives the message for a bad value, from that value's bits. */
  readonly describeFailure?: (bits: number, inputs: readonly Spec[], attrs: never) => string;
  /** It can fail on the device in some other way, so a trace notes the user's line for it. */
  readonly mayFail?: true;
  /** Its first outputs are the next values of variables. */
  readonly assigns?: true;
  /** It does something besides giving outputs, so it is never dead code. */
  readonly hasEffect?: true;
  /** Two uses with the same inputs and attributes must not be merged into one. */
  readonly isUnique?: true;
  /** It draws from the `stream` among its attributes. */
  readonly isRandom?: true;
  /** A kernel that needs its values computes them from their positions, so they take no memory. */
  readonly isGenerated?: true;

  /** Its kernel can apply elementwise ops to its output before writing it. */
  readonly takesEpilogue?: true;
  /** Its kernel reads operands of any strides. The others get dense copies. */
  readonly takesStrides?: true;
  /** How many of its first operands may be narrow. Its kernel converts those as it reads them, so no cast is stored. */
  readonly narrowOperands?: number;
  /** The value of its outputs where an input is empty, as 1 is for a product. The default is 0. */
  readonly valueIfEmpty?: (dtype: DType) => number | bigint;
}

export const isOwnArithmetic = (dtype: DType): boolean => !isNarrow(dtype);

export const always = (): boolean => true;

export const only =
  (...dtypes: DType[]) =>
  (dtype: DType): boolean =>
    dtypes.includes(dtype);

/** Declares a family of primitives, and keeps the exact type of each record. */
export const family = <const Records extends Readonly<Record<string, Primitive>>>(
  records: Records,
): Records => records;
