// A rule turns one primitive into TensorFlow ops. These are its types, and the helpers that many rules use.

import { onlyNumberIn } from '../../../../core/values.js';
import type { DeviceArray, DType } from '../../../../protocol/dtype.js';
import type { Attrs, Op } from '../../../../protocol/primitives/index.js';
import type { Routine } from '../../../../protocol/primitives/routines.js';
import type { Shape, Spec } from '../../../../protocol/shape.js';
import type { Block, Value } from '../block.js';

/** Philox's key as two int32, and the number of the call. */
export interface Draws {
  readonly key: Value;
  readonly call: Value;
}

export interface Context {
  readonly block: Block;
  /** The shapes of the inputs. */
  readonly shapes: readonly Shape[];
  readonly outputs: readonly Spec[];
  /** Where the random ops of this run start to draw. */
  readonly draws: Draws;
  /** Adds the ops of a routine. Without a device for each node, all run on the device of the op that holds it. */
  translate(
    block: Block,
    routine: Routine,
    inputs: readonly Value[],
    draws: Draws,
    devices?: readonly (string | undefined)[],
  ): Value[];
}

/**
 * A size that may grow with the batch must reach TensorFlow as an input, never as an attribute, and must not decide
 * which ops there are. See batch.ts.
 */
export type Rule<O extends Op> = (
  inputs: readonly Value[],
  context: Context,
  attrs: Attrs<O>,
) => Value | readonly Value[];

export type Rules<O extends Op> = { readonly [Each in O]: Rule<Each> };

export const KEEP_AXES = { keep_dims: true };

export function filled(block: Block, { dtype, shape }: Spec, value: number): Value {
  const scalar = block.scalar(value, dtype);
  return shape.length === 0 ? scalar : block.op('Fill', [shape, scalar]);
}

/** 0, 1, 2 and so on, along the first axis of a value with `trailing` more axes of size 1. */
export function iota(block: Block, length: number, trailing = 0): Value {
  const range = block.op('Range', [0, length, 1]);
  return trailing === 0
    ? range
    : block.op('Reshape', [range, [length, ...new Array<number>(trailing).fill(1)]]);
}

export const isInRange = (block: Block, indices: Value, bound: number): Value =>
  block.op('LogicalAnd', [block.op('LessEqual', [0, indices]), block.op('Less', [indices, bound])]);

/** The one value of a tensor that a `Fill` made, or of a constant scalar, if a plain number holds it exactly. */
export function fillOf({ op }: Value): number | undefined {
  if (op?.name === 'Fill') return fillOf(op.inputs[1]);
  if (op?.literal?.shape.length !== 0) return undefined;
  return onlyNumberIn({ dtype: op.literal.type as DType, shape: [], data: op.literal.data as DeviceArray });
}
