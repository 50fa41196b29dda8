import { checkFunction, checkSynchronous, optionsOf } from '../protocol/arguments.js';
import type { DefaultDType, TensorData } from '../protocol/dtype.js';
import { ABORTED, errorOf, invalid, show } from '../protocol/status.js';
import { withSignal } from './cancellation.js';
import { leavesOf, mapLeaves, type Mirrored, type Nested } from './nested.js';
import { Tensor } from './tensor.js';
import { tidy } from './tidy.js';

export interface ReadOptions {
  /** An abort rejects with `CANCELLED` at once, and cancels the ops as `withSignal` does. */
  readonly signal?: AbortSignal;
}

/** Runs `fn`, reads each tensor that it returns as `data()` does, and frees all that it made. */
export function read<T extends Nested<Tensor>>(
  fn: () => T,
  options?: ReadOptions | null,
): Promise<Mirrored<T, TensorData[DefaultDType]>> {
  const { signal } = optionsOf(options, ['signal']);
  if (!signal) return readAll(fn) as never;
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(errorOf(ABORTED));
    let reading!: Promise<never>;
    withSignal(signal, () => void (reading = readAll(fn) as never));
    signal.addEventListener('abort', abort);
    void reading.then(resolve, reject).then(() => signal.removeEventListener('abort', abort));
  });
}

function readAll(fn: () => unknown): Promise<unknown> {
  const reading = (leaf: unknown): Promise<unknown> => {
    if (leaf instanceof Tensor) return leaf.data();
    throw invalid(`read: the function must return tensors, not ${show(leaf)}`);
  };
  checkFunction(fn);
  let reads: unknown;
  tidy(() => void (reads = mapLeaves(checkSynchronous('read', fn()), reading)));
  let next = 0;
  return Promise.all(leavesOf(reads)).then((values) => mapLeaves(reads, () => values[next++]));
}
