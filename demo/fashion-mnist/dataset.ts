// Fashion-MNIST as the page holds it. The pixels stay bytes, and only a batch at a time becomes a tensor.

import * as gw from 'gradwire';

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
  /** [count, 784], from 0 to 255. */
  readonly x: Uint8Array[];
  readonly y: Int32Array;
}

export const imageAt = ({ pixels }: Examples, index: number): Uint8Array =>
  pixels.subarray(index * PIXELS, (index + 1) * PIXELS);

export const batchOf = (examples: Examples, indices: Int32Array): Batch => ({
  x: Array.from(indices, (index) => imageAt(examples, index)),
  y: indices.map((index) => examples.labels[index]),
});

export const firstIndices = (count: number): Int32Array => new Int32Array(count).map((_, index) => index);

export const shuffledIndices = ({ labels }: Examples, seed: number): Promise<Int32Array> =>
  gw.read(() => gw.argSort(gw.randomUniform([labels.length], 0, 1, 'float32', seed))) as Promise<Int32Array>;

export function* batchesOf(
  examples: Examples,
  size: number,
  order = firstIndices(examples.labels.length),
): Generator<Batch> {
  for (let start = 0; start < order.length; start += size)
    yield batchOf(examples, order.subarray(start, start + size));
}
