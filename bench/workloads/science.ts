// The rows of linear algebra, Fourier transforms and per-example gradients. They run with `--only science`.

import type { HostArray, RandomData } from './data.js';
import type { Row } from './rows.js';

/** Symmetric matrices with a heavy diagonal, so that they are positive definite and every engine's answer is sharp. */
function definite(random: RandomData, shape: number[]): HostArray {
  const { data } = random.uniform(shape);
  const side = shape.at(-1)!;
  for (let start = 0; start < data.length; start += side * side)
    for (let i = 0; i < side; i++) {
      for (let j = 0; j < i; j++) data[start + j * side + i] = data[start + i * side + j];
      data[start + i * side + i] += 3 * Math.sqrt(side);
    }
  return { data, shape };
}

export const FACTORINGS = ['cholesky', 'solve', 'eigh', 'svd'] as const;
export type Factoring = (typeof FACTORINGS)[number];

const SIZES = { large: [512, 512], batched: [4096, 8, 8] };
type FactoringRow = `science-${Factoring}-${keyof typeof SIZES}`;

const forFactorings = <T>(make: (name: Factoring, shape: number[]) => T): Record<FactoringRow, T> =>
  Object.fromEntries(
    FACTORINGS.flatMap((name) =>
      Object.entries(SIZES).map(([size, shape]) => [`science-${name}-${size}`, make(name, shape)]),
    ),
  ) as Record<FactoringRow, T>;

/** An engine's workload of each factoring, at both sizes. */
export const atBothSizes = <T>(workloads: Record<Factoring, T>): Record<FactoringRow, T> =>
  forFactorings((name) => workloads[name]);

const fourier = (shape: number[]): Row => ({
  title: `fft of [${shape.join(', ')}]`,
  inputs: (random) => [random.uniform(shape), random.uniform(shape)],
  // On a software adapter the peers are up to 4e-4 off, where Gradwire's two devices agree to 4e-7.
  tolerance: 1e-3,
});

export const SCIENCE_ROWS = {
  ...forFactorings((name, shape): Row => ({
    title: `${name} of [${shape.join(', ')}]`,
    inputs: (random) => [
      name === 'svd' ? random.uniform(shape) : definite(random, shape),
      ...(name === 'solve' ? [random.uniform([...shape.slice(0, -1), 8])] : []),
    ],
  })),
  'science-fft-400': fourier([1000, 400]),
  'science-fft-1m': fourier([2 ** 20]),
};
