// The worker's record of a value: either where it is stored, or how to compute it.

import type { Operand } from '../devices/kernel.js';
import type { StridedLayout } from '../devices/layout.js';
import { bytesPerElement, type DType } from '../protocol/dtype.js';
import type { ElementwiseOp } from '../protocol/primitives/elementwise.js';
import type { KernelOp } from '../protocol/primitives/kernels.js';
import type { NodeOf } from '../protocol/program.js';
import type { Quantization } from '../protocol/quantization.js';
import { sizeOf, type Shape, type Spec } from '../protocol/shape.js';

export type Recipe =
  | { readonly kind: 'constant'; readonly value: number | bigint }
  | { readonly kind: 'iota' }
  | { readonly kind: 'apply'; readonly op: ElementwiseOp }
  | { readonly kind: 'view'; readonly layout: StridedLayout }
  /**
   * A head: a kernel, such as a matmul, that is deferred so that the arithmetic after it can be fused as its epilogue.
   */
  | { readonly kind: 'head'; readonly node: NodeOf<KernelOp>; readonly operands: readonly Operand[] };

export class Value implements Spec {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly quantization: Quantization | undefined;
  readonly size: number;

  /** A live value has one of these two. */
  stored?: Operand;
  recipe?: Recipe;

  /** What the recipe is computed from, and the pending values that are computed from this one. */
  inputs: readonly Value[] = [];
  readonly users = new Set<Value>();

  /** Upper bounds on the pending and the stored values in its `ancestry`. */
  mostNodes = 0;
  mostSources = 1;

  /** What has become of the page's handle. */
  handle: 'held' | 'released' | 'collected' = 'held';
  /** Whether a kernel has computed it without storing it. */
  inlined = false;
  /** The time of the last node so far that takes it. Time counts nodes, across programs. */
  lastUse = -1;
  /** Set while an abort may still keep it from being computed. */
  signal?: number;

  constructor(
    { dtype, shape, quantization }: Spec,
    readonly label: string,
    readonly createdAt: number,
  ) {
    this.dtype = dtype;
    this.shape = shape;
    this.quantization = quantization;
    this.size = sizeOf(shape);
  }

  /** Whether it is a pending cast to more bytes. Repeating that costs less than storing it. */
  get isWidening(): boolean {
    const { recipe, inputs, dtype } = this;
    return (
      recipe?.kind === 'apply' &&
      recipe.op === 'Cast' &&
      bytesPerElement(inputs[0].dtype) < bytesPerElement(dtype)
    );
  }

  get alive(): boolean {
    return this.stored !== undefined || this.recipe !== undefined;
  }
}

/** The pending values that `root` is computed from, itself included, and the stored ones at their edge. */
export function ancestry(roots: readonly Value[]): { pending: Set<Value>; stored: Set<Value> } {
  const pending = new Set<Value>();
  const stored = new Set<Value>();
  const visit = (value: Value): void => {
    if (value.stored || value.recipe?.kind === 'head') stored.add(value);
    else if (value.inputs.length > 0) pending.add(value);
  };
  roots.forEach(visit);
  for (const value of pending) value.inputs.forEach(visit);
  return { pending, stored };
}
