// Arrays for an engine that convolves with the channels first. They are moved outside the timing.

import type { Workload } from '../engines/engine.js';
import { transposed, type HostArray } from './data.js';

/** Swaps the two axes that were flattened into the rows of the dense kernel, given the size of the outer one. */
function regrouped({ data, shape }: HostArray, outer: number): HostArray {
  const [rows, columns] = shape;
  return { data: transposed({ data, shape: [outer, rows / outer, columns] }, [1, 0, 2]).data, shape };
}

export function channelsFirst(images: HostArray, [w1, b1, w2, b2, w3, b3]: HostArray[]): HostArray[] {
  const [filter1, filter2] = [w1, w2].map(filterChannelsFirst);
  const pixels = w3.shape[0] / b2.shape[0];
  return [imagesChannelsFirst(images), filter1, b1, filter2, b2, regrouped(w3, pixels), b3];
}

/** Moves the weights back. */
export function channelsLast([w1, b1, w2, b2, w3, b3]: HostArray[]): HostArray[] {
  const [filter1, filter2] = [w1, w2].map((filter) => transposed(filter, [2, 3, 1, 0]));
  return [filter1, b1, filter2, b2, regrouped(w3, b2.shape[0]), b3];
}

export const imagesChannelsFirst = (images: HostArray): HostArray => transposed(images, [0, 3, 1, 2]);

/** A depthwise filter is that of one group for each channel. */
const filterAxes = ({ shape }: HostArray): number[] => (shape[3] === 1 ? [2, 3, 0, 1] : [3, 2, 0, 1]);

export const filterChannelsFirst = (filter: HostArray): HostArray => transposed(filter, filterAxes(filter));

/** A convolution of images and a filter that keeps their shape. Its outputs are the result, and then any gradients. */
export function convolvingChannelsFirst(workload: Workload): Workload {
  return ([images, filter, ...cotangents]) => {
    const [x, w] = [imagesChannelsFirst(images), filterChannelsFirst(filter)];
    const movedBack = (values: ArrayLike<number>, output: number): ArrayLike<number> => {
      const [{ shape }, axes] = output < 2 ? [x, [0, 3, 1, 2]] : [w, filterAxes(filter)];
      return transposed(
        { data: Float32Array.from(values), shape },
        axes.map((_, axis) => axes.indexOf(axis)),
      ).data;
    };
    const trial = workload([x, w, ...cotangents.map(imagesChannelsFirst)]);
    return { ...trial, relayout: (outputs) => outputs.map(movedBack) };
  };
}
