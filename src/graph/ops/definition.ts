// What a graph needs to know of an op.

import type { Tensor } from '../../core/tensor.js';
import { invalid } from '../../protocol/status.js';
import type { Stream } from '../../protocol/stream.js';
import type { Attributes } from '../attributes.js';
import type { Output } from '../node.js';
import type { PartialSpec } from '../partial-shape.js';

/** What running a node does besides giving outputs. */
export interface Effects {
  /** How many draws it takes from the random stream. */
  readonly draws?: number;
  readonly usesVariables?: boolean;
  /** How deep the calls of functions inside it nest. */
  readonly depth?: number;
}

/** An op that is ready to run: its attributes and inputs have been checked, and its outputs inferred. */
export interface PreparedOp extends Effects {
  readonly outputs: readonly PartialSpec[];
  /** Calls ordinary ops. Those that are random draw from `base` on. */
  run(inputs: readonly Tensor[], base: Stream): readonly Tensor[];
  /** Replaces the node's attributes, if the op must own something in them, such as a tensor. `dispose` frees that. */
  readonly attrs?: Attributes;
  dispose?(): void;
}

/** Checks a use of an op, and infers its outputs. */
export type Prepare = (inputs: readonly Output[], attrs: Attributes) => PreparedOp;

/** A public op takes a plain number in place of a value of the graph. */
export type Input = Output | number | bigint;

export const isNumber = (input: unknown): input is number | bigint =>
  typeof input === 'number' || typeof input === 'bigint';

export interface Definition {
  /** Turns the inputs that a user gave into attributes, where the op takes them as plain data. */
  bind(inputs: readonly Input[], attrs: Attributes): { inputs: Output[]; attrs: Attributes };
  readonly prepare: Prepare;
}

export function outputsOnly(inputs: readonly Input[]): Output[] {
  return inputs.map((input, i) => {
    if (!isNumber(input)) return input;
    throw invalid(`input ${i} must be a value of the graph, not ${input}. Use graph.constant`);
  });
}

export function checkCount(inputs: readonly unknown[], count: number): void {
  if (inputs.length !== count) throw invalid(`the number of inputs must be ${count}, not ${inputs.length}`);
}
