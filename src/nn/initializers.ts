// The `initializers` namespace, with Keras's formulas. Those that are random draw from the stream of `setSeed`.

import { checking } from '../core/naming-errors.js';
import { op } from '../core/op.js';
import type { TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { fill } from '../ops/creation.js';
import { randomNormal, randomUniform, truncatedNormal } from '../ops/random.js';
import { finiteOf } from '../protocol/arguments.js';
import { sizeOf, type Shape } from '../protocol/shape.js';

/** Gives a variable's first value. */
export type Initializer = (shape: Shape) => TensorLike;

type OfShape = (shape: Shape) => Tensor;

/** A kernel's last two axes are its inputs and its outputs, and the rest are its window. */
function fansOf(shape: Shape): [inputs: number, outputs: number] {
  const window = sizeOf(shape.slice(0, -2));
  return [window * (shape.at(-2) ?? shape[0] ?? 1), window * (shape.at(-1) ?? 1)];
}

/** Of a standard normal that is cut off at 2. */
const TRUNCATED_DEVIATION = 0.8796256610342398;

function scaled(
  distribution: 'uniform' | 'normal',
  varianceOf: (inputs: number, outputs: number) => number,
): OfShape {
  return (shape) => {
    const deviation = Math.sqrt(varianceOf(...(fansOf(shape).map((fan) => fan || 1) as [number, number])));
    if (distribution === 'normal') return truncatedNormal(shape, 0, deviation / TRUNCATED_DEVIATION);
    return randomUniform(shape, -Math.sqrt(3) * deviation, Math.sqrt(3) * deviation);
  };
}

export const glorotUniform: OfShape = scaled('uniform', (inputs, outputs) => 2 / (inputs + outputs));
export const glorotNormal: OfShape = scaled('normal', (inputs, outputs) => 2 / (inputs + outputs));
export const heUniform: OfShape = scaled('uniform', (inputs) => 2 / inputs);
export const heNormal: OfShape = scaled('normal', (inputs) => 2 / inputs);
export const lecunNormal: OfShape = scaled('normal', (inputs) => 1 / inputs);

export const zeros: OfShape = (shape) => fill(shape, 0);
export const ones: OfShape = (shape) => fill(shape, 1);

export function constant(value: number): OfShape {
  checking('constant', () => finiteOf('the value', value));
  return (shape) => fill(shape, value);
}

export function normal(deviation: number): OfShape {
  checking('normal', () => finiteOf('the deviation', deviation));
  return (shape) => randomNormal(shape, 0, deviation);
}

/** From `-limit` up to `limit`. */
export function uniform(limit: number): OfShape {
  checking('uniform', () => finiteOf('the limit', limit));
  return (shape) => randomUniform(shape, -limit, limit);
}

/** A singular value of a normal matrix lies further than this outside its usual range once in 10^7 draws. */
const MARGIN = 6;
const SMALLEST_SINGULAR_VALUE = 1e-7;

/**
 * Orthonormal rows or columns, whichever are fewer, with the last axis as the columns. It is the polar factor of a
 * normal matrix, which Newton and Schulz's iteration finds with products alone, so nothing is read back.
 */
export const orthogonal: OfShape = op('orthogonal', (shape: Shape): Tensor => {
  const [rows, columns] = [sizeOf(shape.slice(0, -1)), shape.at(-1) ?? 1];
  const [short, long] = [Math.min(rows, columns), Math.max(rows, columns)];
  const largest = Math.sqrt(long) + Math.sqrt(short) + MARGIN;
  const smallest = Math.max(Math.sqrt(long) - Math.sqrt(short) - MARGIN, SMALLEST_SINGULAR_VALUE);
  // A small singular value grows by half in each turn, and the last few turns double the digits.
  const turns = Math.ceil(Math.log(largest / smallest) / Math.log(1.5)) + 5;
  let x = randomNormal([short, long], 0, 1 / largest);
  for (let turn = 0; turn < turns; turn++) {
    const before = x;
    x = tidy(() => before.mul(1.5).sub(before.matMul(before, false, true).matMul(before).mul(0.5)));
    before.dispose();
  }
  return (rows > columns ? x.transpose() : x).reshape(shape);
});
