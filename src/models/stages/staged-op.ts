// What an op can do when a size depends on values, and the run is therefore cut into stages with reads between them.

import type { Tensor } from '../../core/tensor.js';
import type { Attributes } from '../../graph/attributes.js';
import type { GraphFunction } from '../../graph/graph.js';
import type { Output } from '../../graph/node.js';
import type { PreparedOp } from '../../graph/ops/definition.js';
import type { Scalar } from '../shapes/arithmetic.js';
import type { Staged } from './values.js';

/** One such run. Each method leaves its arguments alone, and gives values that the caller must dispose. */
export interface Stages {
  call(f: GraphFunction, args: readonly Staged[]): Promise<Staged[]>;
  /** Runs ordinary ops at once. */
  compute(args: readonly Staged[], work: (tensors: Tensor[]) => readonly Tensor[]): Staged[];
  read(args: readonly Staged[], work: (tensors: Tensor[]) => readonly Tensor[]): Promise<ArrayLike<Scalar>[]>;
  /** Reads a value of one element, or what `work` makes of it. */
  numberFrom(value: Staged, work?: (x: Tensor) => Tensor): Promise<number>;
  /** Replaces the state with what `turn` gives, until that is nothing. */
  loop(
    initial: readonly Staged[],
    turn: (state: readonly Staged[], count: number) => Promise<Staged[] | undefined>,
  ): Promise<Staged[]>;
}

export type RunInStages = (inputs: readonly Staged[], stages: Stages) => Promise<Staged[]>;

export interface StagedOp extends PreparedOp {
  /** Is used if `run` says that it needs values. Without it, the inputs that `run` asked about are read, and it is tried again. */
  readonly runInStages?: RunInStages;
}

export type PrepareStaged = (inputs: readonly Output[], attrs: Attributes) => StagedOp;
