// The CNN's arrays for an engine that convolves with the channels first. They are moved outside the timing.

import { transposed, type HostArray } from './data.js';

/** Swaps the two axes that were flattened into the rows of the dense kernel, given the size of the outer one. */
function regrouped({ data, shape }: HostArray, outer: number): HostArray {
  const [rows, columns] = shape;
  return { data: transposed({ data, shape: [outer, rows / outer, columns] }, [1, 0, 2]).data, shape };
}

export function channelsFirst(images: HostArray, [w1, b1, w2, b2, w3, b3]: HostArray[]): HostArray[] {
  const [filter1, filter2] = [w1, w2].map((filter) => transposed(filter, [3, 2, 0, 1]));
  const pixels = w3.shape[0] / b2.shape[0];
  return [transposed(images, [0, 3, 1, 2]), filter1, b1, filter2, b2, regrouped(w3, pixels), b3];
}

/** Moves the weights back. */
export function channelsLast([w1, b1, w2, b2, w3, b3]: HostArray[]): HostArray[] {
  const [filter1, filter2] = [w1, w2].map((filter) => transposed(filter, [2, 3, 1, 0]));
  return [filter1, b1, filter2, b2, regrouped(w3, b2.shape[0]), b3];
}
