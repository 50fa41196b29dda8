// Makes the ops into methods, so that `relu(x)` can be written `x.relu()`.

import type { TensorLike } from '../core/operands.js';
import { Tensor } from '../core/tensor.js';
import type { Variable } from '../core/variable.js';
import type { DType } from '../protocol/dtype.js';
import * as chainable from './chainable.js';
import { variable } from './creation.js';
import { resizeBilinear, resizeNearestNeighbor } from './image.js';
import { bufferOf, print, type TensorBuffer } from './inspection.js';
import { concat, stack } from './joining.js';
import { where } from './selection.js';
import { unique } from './sets.js';

type AsMethods<Ops> = {
  [Name in keyof Ops]: Ops[Name] extends (x: never, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

/** The methods that are no op, or whose op takes its arguments in another order. */
interface OwnMethods {
  /** Joins this tensor with others along an axis that they have. */
  concat(others: Tensor | readonly TensorLike[], axis?: number | null): Tensor;
  /** Joins this tensor with others along a new axis. */
  stack(others: Tensor | readonly TensorLike[], axis?: number | null): Tensor;
  /** Takes this tensor where the condition holds, and `other` elsewhere. */
  where(condition: TensorLike, other: TensorLike): Tensor;
  /** Logs the values once they have arrived. */
  print(verbose?: boolean | null): Promise<void>;
  /** A copy of the values that can be read and changed by coordinates. */
  buffer(): Promise<TensorBuffer>;
  resizeBilinear: AsMethods<{ run: typeof resizeBilinear }>['run'];
  resizeNearestNeighbor: AsMethods<{ run: typeof resizeNearestNeighbor }>['run'];
  /** A variable that starts with this value. */
  variable(trainable?: boolean | null, name?: string | null, dtype?: DType | null): Variable;
  unique: AsMethods<{ run: typeof unique }>['run'];
  /** A copy of the bytes of `data`. */
  bytes(): Promise<Uint8Array>;
  throwIfDisposed(): void;
  reshapeAs(other: Tensor): Tensor;
  asType(dtype: DType): Tensor;
  asScalar(): Tensor;
  as1D(): Tensor;
  as2D(rows: number, columns: number): Tensor;
  as3D(rows: number, columns: number, depth: number): Tensor;
  as4D(rows: number, columns: number, depth: number, depth2: number): Tensor;
  as5D(rows: number, columns: number, depth: number, depth2: number, depth3: number): Tensor;
}

export type TensorMethods = AsMethods<typeof chainable> & OwnMethods;

const withShape = (x: Tensor, ...shape: number[]): Tensor => chainable.reshape(x, shape);
const joined = (x: Tensor, others: Tensor | readonly TensorLike[]): TensorLike[] =>
  [x as TensorLike].concat(others);

const own: {
  [Name in keyof OwnMethods]: (
    x: Tensor,
    ...rest: Parameters<OwnMethods[Name]>
  ) => ReturnType<OwnMethods[Name]>;
} = {
  concat: (x, others, axis) => concat(joined(x, others), axis),
  stack: (x, others, axis) => stack(joined(x, others), axis),
  where: (x, condition, other) => where(condition, x, other),
  print,
  buffer: bufferOf,
  resizeBilinear,
  resizeNearestNeighbor,
  variable,
  unique,
  bytes: async (x) => new Uint8Array((await x.data()).buffer),
  throwIfDisposed: (x) => void x.handle,
  reshapeAs: (x, other) => chainable.reshape(x, other.shape),
  asType: chainable.cast,
  asScalar: withShape,
  as1D: chainable.flatten,
  as2D: withShape,
  as3D: withShape,
  as4D: withShape,
  as5D: withShape,
};

for (const [name, run] of Object.entries({ ...chainable, ...own })) {
  const value = function (this: Tensor, ...rest: unknown[]): unknown {
    return (run as (...args: unknown[]) => unknown)(this, ...rest);
  };
  Object.defineProperty(Tensor.prototype, name, { value, writable: true, configurable: true });
}
