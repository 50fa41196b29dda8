// Fashion-MNIST as the page holds it. The pixels stay bytes, and only a batch at a time becomes a tensor.

import * as gw from 'gradwire';
import { compute } from '../shared/compute.js';

export const SIDE = 28;
export const PIXELS = SIDE * SIDE;

export const CLASSES = [
  'T-shirt',
  'Trouser',
  'Pullover',
  'Dress',
  'Coat',
  'Sandal',
  'Shirt',
  'Sneaker',
  'Bag',
  'Ankle boot',
] as const;

export interface Examples {
  readonly pixels: Uint8Array;
  readonly labels: Uint8Array;
}

export interface Dataset {
  readonly train: Examples;
  readonly test: Examples;
}

export interface Batch {
  /** [count, 28, 28, 1], from 0 to 255. */
  readonly images: gw.Tensor;
  readonly labels: gw.Tensor;
}

export const imageAt = ({ pixels }: Examples, index: number): Uint8Array =>
  pixels.subarray(index * PIXELS, (index + 1) * PIXELS);

export function batchOf(examples: Examples, indices: Int32Array): Batch {
  const pixels = Array.from(indices, (index) => imageAt(examples, index));
  return {
    images: gw.tensor(pixels, [indices.length, SIDE, SIDE, 1], 'float32'),
    labels: gw.tensor(indices.map((index) => examples.labels[index])),
  };
}

export const firstIndices = (count: number): Int32Array => new Int32Array(count).map((_, index) => index);

export const shuffledIndices = (count: number, seed: number): Promise<Int32Array> =>
  compute<'int32'>(() => gw.argSort(gw.randomUniform([count], 0, 1, 'float32', seed)));

export const runsOf = (size: number, indices: Int32Array): Int32Array[] =>
  Array.from({ length: Math.ceil(indices.length / size) }, (_, run) =>
    indices.subarray(run * size, (run + 1) * size),
  );
