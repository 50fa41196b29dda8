// What the planner hands to a device: fused groups over storages that have no memory yet.

import type { DType } from '../protocol/dtype.js';
import type { ElementwiseOp } from '../protocol/elementwise.js';
import type { KernelOp } from '../protocol/kernels.js';
import type { Attrs, Contents } from '../protocol/primitives.js';
import type { Node } from '../protocol/program.js';
import type { RoutineOp } from '../protocol/routines.js';
import type { ReductionOp } from '../protocol/reductions.js';
import type { Shape } from '../protocol/shape.js';
import type { Cell } from './frame.js';
import type { Layout } from './layout.js';

/** A run of bytes that some step writes. */
export class Storage {
  /** What it holds in eager code. */
  cell?: Cell;

  constructor(
    readonly bytes: number,
    /** Aborting this signal leaves it unwritten. */
    readonly signal?: number,
  ) {}
}

/** Elements in a storage. */
export interface Operand extends Layout {
  readonly dtype: DType;
  readonly storage: Storage;
}

/** One value of a fused expression. `args` name earlier terms by their index. */
export type Term = { readonly dtype: DType } & (
  | { readonly kind: 'load'; readonly storage: Storage; readonly layout: Layout }
  | { readonly kind: 'constant'; readonly value: number }
  | { readonly kind: 'position'; readonly layout: Layout }
  /** What the kernel that the expression is folded onto has computed. */
  | { readonly kind: 'head' }
  /** What a storage that is updated in place holds now. */
  | { readonly kind: 'previous'; readonly storage: Storage }
  | { readonly kind: 'apply'; readonly op: ElementwiseOp; readonly args: readonly number[] }
);

/** Elementwise work, evaluated once for each element of `shape`. */
export interface Expression {
  readonly shape: Shape;
  readonly terms: readonly Term[];
  /** Terms that are written out whole, in row-major order. */
  readonly stores: { readonly term: number; readonly storage: Storage }[];
  /** The term that the surrounding kernel consumes, if it consumes one. */
  readonly result?: number;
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

/** What the kernels that update some variables together have in common. Either all of them write, or none does. */
export interface Assignment {
  /** They write nothing if any of these has failed. */
  readonly guards: readonly Storage[];
  /** Only an optimizer's step has one. It fails if the step is left out. */
  readonly receipt?: Storage;
}

export interface Launch {
  readonly kind: 'launch';
  readonly label: string;
  readonly kernel: Kernel;
  readonly reads: readonly Storage[];
  readonly writes: readonly Storage[];
  /** What a written storage is computed from, where that is not all of `reads`. */
  readonly sources?: ReadonlyMap<Storage, readonly Storage[]>;
  /** Written storages that start with another's contents. They take its memory if nothing needs it after. */
  readonly bases?: ReadonlyMap<Storage, Storage>;
  /** Makes this the update of some variables. */
  readonly assignment?: Assignment;
}

export interface Upload extends Readonly<Contents> {
  readonly kind: 'upload';
  readonly label: string;
  readonly storage: Storage;
}

/** A primitive that runs routines. Each storage is one whole value. */
export interface Run {
  readonly kind: 'run';
  readonly node: Node<RoutineOp>;
  readonly reads: readonly Storage[];
  readonly writes: readonly Storage[];
}

/** Sends a value to the page, which logs it. */
export interface Print {
  readonly kind: 'print';
  readonly value: Operand;
  readonly verbose: boolean;
}

export type Step = Launch | Upload | Run | Print;

export interface Plan {
  readonly steps: Step[];
  /** Storages that nothing will need after these steps. */
  readonly freed: Set<Storage>;
  /** What to read back at the end. */
  fetch?: Operand;
}
