// What a graph needs to know of an op.

import type { Tensor } from '../../core/tensor.js';
import { invalid } from '../../protocol/status.js';
import type { Stream } from '../../protocol/stream.js';
import type { Attributes } from '../attributes.js';
import type { Output } from '../node.js';
import type { PartialSpec } from '../partial-shape.js';

export interface Effects {
  /** How far it moves the random stream. */
  readonly draws?: number;
  readonly usesVariables?: boolean;
  /** How deep the calls of functions inside it nest. */
  readonly depth?: number;
}

/** An op with checked attributes, for inputs of certain dtypes and shapes. */
export interface Kernel extends Effects {
  readonly outputs: readonly PartialSpec[];
  /** Calls ordinary ops. Those that are random draw from `base` on. */
  run(inputs: readonly Tensor[], base: Stream): readonly Tensor[];
  /** The attributes that the node keeps, if they hold something of its own. `dispose` frees that. */
  readonly attrs?: Attributes;
  dispose?(): void;
}

/** Checks a use of an op, and infers its outputs. */
export type Prepare = (inputs: readonly Output[], attrs: Attributes) => Kernel;

export interface Definition {
  /** Turns the inputs that a user gave into attributes, where the op takes them as plain data. */
  bind(inputs: readonly (Output | number)[], attrs: Attributes): { inputs: Output[]; attrs: Attributes };
  readonly prepare: Prepare;
}

export function outputsOnly(inputs: readonly (Output | number)[]): Output[] {
  return inputs.map((input, i) => {
    if (typeof input !== 'number') return input;
    throw invalid(`input ${i} must be a value of the graph, not ${input}. Use graph.constant`);
  });
}

export function checkCount(inputs: readonly unknown[], count: number): void {
  if (inputs.length !== count) throw invalid(`the number of inputs must be ${count}, not ${inputs.length}`);
}
