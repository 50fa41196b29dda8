// Ops that compare values with one another. Their sizes depend on the values, which the page reads.

import { op } from '../core/op.js';
import { asTensor, checkRank, promoted, type TensorLike } from '../core/operands.js';
import { onDevice } from '../core/placement.js';
import type { Tensor } from '../core/tensor.js';
import { dispose } from '../core/tidy.js';
import { outsideTraces } from '../core/tracing.js';
import { axisOf } from '../protocol/arguments.js';
import { tensor } from './creation.js';

/** Something for each slice of the first axis that is the same for equal slices. A slice with a NaN equals none. */
async function keysOf(slices: Tensor): Promise<unknown[]> {
  const data = await slices.data();
  const width = data.length / slices.shape[0];
  return Array.from({ length: slices.shape[0] }, (_, i) => {
    const text = data.subarray(i * width, (i + 1) * width).join();
    return text.includes('NaN') ? i : text;
  });
}

/** Holds the tensors that `prepare` gives until `finish` has made its results from their keys. */
const fromKeys = <Result>(
  name: string,
  prepare: () => Tensor[],
  finish: (tensors: Tensor[], keys: unknown[][]) => Result,
): Promise<Result> =>
  outsideTraces(name, async () => {
    const tensors = op(name, prepare)();
    try {
      const keys = await Promise.all(tensors.map(keysOf));
      return onDevice(
        tensors[0].placement,
        op(name, () => finish(tensors, keys)),
      );
    } finally {
      dispose(tensors);
    }
  });

/** The different slices along an axis, in the order in which they first occur, and the place of each slice among those. */
export const unique = (x: TensorLike, axis?: number | null): Promise<{ values: Tensor; indices: Tensor }> =>
  fromKeys(
    'unique',
    () => [checkRank('x', asTensor(x), 1, Infinity).moveAxis(axis ?? 0, 0)],
    ([slices], [keys]) => {
      const [places, firsts] = [new Map<unknown, number>(), [] as number[]];
      const indices = Int32Array.from(
        keys,
        (key, i) => places.get(key) ?? places.set(key, firsts.push(i) - 1).size - 1,
      );
      return {
        values: slices.gather(Int32Array.from(firsts)).moveAxis(0, axisOf(axis ?? 0, slices.rank)),
        indices: tensor(indices),
      };
    },
  );

/** The values of the vector `x` that are not in the vector `y`, and their indices. */
export const setdiff1dAsync = (x: TensorLike, y: TensorLike): Promise<[Tensor, Tensor]> =>
  fromKeys(
    'setdiff1dAsync',
    () => promoted([x, y]).map((each, i) => checkRank('xy'[i], each, 1)),
    ([values], [own, others]) => {
      const dropped = new Set<unknown>(others.filter((key) => typeof key === 'string'));
      const indices = tensor(Int32Array.from(own.keys()).filter((i) => !dropped.has(own[i])));
      return [values.gather(indices), indices];
    },
  );
