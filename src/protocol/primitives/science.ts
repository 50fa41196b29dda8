// The primitives under linear algebra and the FFT. Each takes any number of leading axes.

import type { Spec } from '../shape.js';
import { only, type Primitive } from './record.js';

export const FACTOR_METHODS = ['cholesky', 'lu', 'qr', 'jacobi'] as const;

export type FactorMethod = (typeof FACTOR_METHODS)[number];

/** The factors of a length that the FFT's kernel takes, and nothing for any other. */
export function radicesOf(length: number): number[] | undefined {
  const radices = [];
  for (const radix of [4, 2, 3, 5])
    for (; length > 1 && length % radix === 0; length /= radix) radices.push(radix);
  return length === 1 ? radices : undefined;
}

type Inputs = readonly Spec[];

const takes = only('float32', 'float64');

export const sciencePrimitives = {
  /**
   * Works on the rows of each matrix, which are no more than their length. It gives the matrix again and a row of extras.
   * shaders/science/ says what each method leaves in them.
   */
  Factor: {
    shape: ([x]: Inputs, _: { method: FactorMethod }): Spec[] => [
      x,
      { dtype: x.dtype, shape: x.shape.toSpliced(-2, 1) },
    ],
    takes,
  },

  /** Solves `a x = b`, from the lower triangle of `a`. The two have the same leading axes. */
  TriangularSolve: { shape: ([, b]: Inputs): Spec => b, takes },

  /** Along the last axis, whose length is above 1 and has no prime factor above 5. */
  Fft: { shape: ([x]: Inputs): Spec => x },
} as const satisfies Record<string, Primitive>;
