// What the planner asks a device to run: fused groups of work, over storages that have no memory yet.

import { arithmeticOf, isNarrow, type DType } from '../protocol/dtype.js';
import type { ElementwiseOp } from '../protocol/primitives/elementwise.js';
import type { Attrs } from '../protocol/primitives/index.js';
import type { KernelOp } from '../protocol/primitives/kernels.js';
import type { ReductionOp } from '../protocol/primitives/reductions.js';
import { bytesOf, type Shape, type Spec } from '../protocol/shape.js';
import type { Cell } from '../worker/frame.js';
import { denseLayout, type StridedLayout } from './layout.js';

/** A buffer in a plan. It gets device memory only when the plan runs. */
export class Storage {
  /** What it holds in eager code. Only the runner uses this. */
  cell?: Cell;

  constructor(
    readonly bytes: number,
    /** Aborting this signal leaves it unwritten. */
    readonly signal?: number,
  ) {}
}

/** A tensor as a kernel sees it: a storage, and where the elements lie in it. */
export interface Operand extends StridedLayout, Spec {
  readonly storage: Storage;
}

export function denseOperand(value: Spec & { signal?: number }): Operand {
  const storage = new Storage(bytesOf(value), value.signal);
  const { shape, strides } = denseLayout(value.shape);
  return { dtype: value.dtype, quantization: value.quantization, storage, shape, strides, offset: 0 };
}

/** One value of a fused expression. `args` name earlier terms by their index. */
export type Term = { readonly dtype: DType } & (
  | { readonly kind: 'load'; readonly storage: Storage; readonly layout: StridedLayout }
  | { readonly kind: 'constant'; readonly value: number | bigint }
  | { readonly kind: 'position'; readonly layout: StridedLayout }
  /** The output of the kernel, such as a matmul, whose epilogue this expression is. */
  | { readonly kind: 'head' }
  /** What a storage that is updated in place holds now. */
  | { readonly kind: 'previous'; readonly storage: Storage }
  | { readonly kind: 'apply'; readonly op: ElementwiseOp; readonly args: readonly number[] }
);

export type Constant = Term & { readonly kind: 'constant' };

/** Elementwise work, evaluated once for each element of `shape`. */
export interface Expression {
  readonly shape: Shape;
  readonly terms: readonly Term[];
  /** Terms that are written out whole, in row-major order. */
  readonly stores: { readonly term: number; readonly storage: Storage }[];
  /** The term that the surrounding kernel consumes, if it consumes one. */
  readonly result?: number;
}

/**
 * Whether a term's result must be rounded to its narrow dtype at once. Every op rounds, so that fusion changes no bits.
 * One that is only stored leaves that to the store, unless it is a cast from another kind of number.
 */
export function roundsAtOnce({ terms, result }: Expression, index: number): boolean {
  const { dtype, args } = terms[index] as Term & { kind: 'apply' };
  return (
    isNarrow(dtype) &&
    (index === result ||
      arithmeticOf(terms[args.at(-1)!].dtype) !== arithmeticOf(dtype) ||
      terms.some((term) => term.kind === 'apply' && term.args.includes(index)))
  );
}

export interface MapKernel {
  readonly kind: 'map';
  readonly expression: Expression;
}

/** Writes an expression's result over part of a storage. */
export interface PlaceKernel {
  readonly kind: 'place';
  readonly expression: Expression;
  readonly destination: Operand;
  /** An int32 on the device, which moves the destination by that many times `unit` elements. */
  readonly shift?: { readonly storage: Storage; readonly unit: number };
}

/** Sees an expression's result as [outer, length, inner] and folds the middle axis. */
export interface ReduceKernel {
  readonly kind: 'reduce';
  readonly op: ReductionOp;
  readonly expression: Expression;
  readonly outer: number;
  readonly length: number;
  readonly inner: number;
  readonly output: Storage;
}

export interface PrimitiveKernel<O extends KernelOp = KernelOp> {
  readonly kind: 'primitive';
  readonly op: O;
  readonly attrs: Attrs<O>;
  readonly inputs: readonly Operand[];
  /** Dense. Empty where the kernel has an epilogue, which does the writing. */
  readonly outputs: readonly Operand[];
  readonly epilogue?: Expression;
}

/** A dense tensor that is not empty, with its place among the names of a guard. */
export interface Checked {
  readonly storage: Storage;
  readonly size: number;
  readonly index: number;
}

/** Checks all the tensors of an optimizer's step as one check. See checks.ts for what it reports. */
export interface GuardKernel {
  readonly kind: 'guard';
  /** It is copied to `output`. Its place among `names` is 0. */
  readonly loss?: Checked;
  readonly output: Storage;
  readonly values: readonly Checked[];
  readonly names: readonly string[];
  readonly limit: number;
  /** How many storages one dispatch can use. */
  readonly maxStorages: number;
}

export type Kernel = MapKernel | PlaceKernel | ReduceKernel | GuardKernel | PrimitiveKernel;
