// What a batching rule is given. The batch is always the first axis, so a tensor has it if its rank is one above an example's.
// The rules stand apart from their ops so that a page which maps nothing need not download them.

import { dispatch } from '../../core/dispatch.js';
import type { Tensor } from '../../core/tensor.js';
import type { Attrs, Op } from '../../protocol/primitives/index.js';
import type { Shape } from '../../protocol/shape.js';
import type { Stream } from '../../protocol/stream.js';

export interface Batch {
  readonly size: number;
  /** Whether each example draws its own numbers here. A draw that has a seed, or repeats one from outside, is shared. */
  owns(stream: Stream): boolean;
}

export class Operand {
  readonly isBatched: boolean;

  constructor(
    readonly value: Tensor,
    /** Of one example. */
    readonly shape: Shape,
    readonly batchSize: number,
  ) {
    this.isBatched = value.rank > shape.length;
  }

  /** With the batch's axis, whether it had that or not. */
  get batched(): Tensor {
    return this.value.broadcastTo([this.batchSize, ...this.shape]);
  }

  /** So that it broadcasts with examples of this rank. */
  alignedTo(rank: number): Tensor {
    const ones = Array<number>(rank - this.shape.length).fill(1);
    return this.isBatched ? this.value.reshape([this.batchSize, ...ones, ...this.shape]) : this.value;
  }

  /** With the batch merged into its own first axis. */
  get folded(): Tensor {
    return this.batched.reshape(this.shape.with(0, this.batchSize * this.shape[0]));
  }
}

export interface Use<O extends Op> {
  readonly op: O;
  readonly attrs: Attrs<O>;
  readonly batch: Batch;
  /** The shapes of one example's results. */
  readonly shapes: readonly Shape[];
}

export type Rule<O extends Op> = (inputs: readonly Operand[], use: Use<O>) => Tensor | readonly Tensor[];

export type Rules<O extends Op> = { readonly [Each in O]: Rule<Each> };

export const allBatched = (inputs: readonly Operand[]): Tensor[] => inputs.map(({ batched }) => batched);

/** For a primitive that takes any number of leading axes as they are. */
export const asItIs = (inputs: readonly Operand[], { op, attrs }: Use<Op>): Tensor[] =>
  dispatch(op, allBatched(inputs), attrs);

/** The inverse of `folded`, for each result. */
export const unfolded = (results: readonly Tensor[], { batch, shapes }: Use<Op>): Tensor[] =>
  results.map((y, i) => y.reshape([batch.size, ...shapes[i]]));
