import type { DType } from '../protocol/dtype.js';
import { invalid, show } from '../protocol/status.js';
import { checkFunction, checkSynchronous } from './arguments.js';
import { leavesOf, mapLeaves, type Mirrored, type Nested } from './nested.js';
import { Tensor } from './tensor.js';
import { tidy } from './tidy.js';
import type { TensorData } from './values.js';

/** Runs `fn`, reads each tensor that it returns as `data()` does, and frees all that it made. */
export function read<T extends Nested<Tensor>>(fn: () => T): Promise<Mirrored<T, TensorData[DType]>> {
  const reading = (leaf: unknown): Promise<unknown> => {
    if (leaf instanceof Tensor) return leaf.data();
    throw invalid(`read: the function must return tensors, not ${show(leaf)}`);
  };
  checkFunction(fn);
  let reads: unknown;
  tidy(() => void (reads = mapLeaves(checkSynchronous('read', fn()), reading)));
  const nested = Promise.all(leavesOf(reads)).then((values) => mapLeaves(reads, () => values.shift()));
  return nested as never;
}
