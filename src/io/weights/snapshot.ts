// Tensors as they were when a save was called, and their bytes.

import { Tensor } from '../../core/tensor.js';
import { keep } from '../../core/tidy.js';
import { tracing } from '../../core/tracing.js';
import { bytesOf, unpackedSpec } from '../../protocol/shape.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';
import { quoted } from '../errors.js';
import { aboutTensor, isRecord } from './entry.js';

/** Tensors by name. The names of nested ones are joined with dots. */
export type NamedTensors<T extends Tensor = Tensor> =
  | { readonly [name: string]: T | NamedTensors<T> }
  | ReadonlyMap<string, T | NamedTensors<T>>
  | readonly (T | NamedTensors<T>)[];

export type Snapshot = ReadonlyMap<string, Tensor>;

export const sizeOfAll = (tensors: Snapshot): number =>
  [...tensors.values()].reduce((total, tensor) => total + bytesOf(unpackedSpec(tensor)), 0);

const DEEPEST = 64;

export function namesOf<T>(
  what: string,
  nested: unknown,
  isLeaf: (value: unknown) => value is T,
): Map<string, T> {
  const named = new Map<string, T>();
  const visit = (value: unknown, path: readonly unknown[]): void => {
    const name = path.join('.');
    if (path.length > DEEPEST) throw invalid(`the ${what}s hold themselves`);
    if (isLeaf(value) && path.length > 0) {
      if (named.has(name)) throw invalid(`two ${what}s have the name ${quoted(name)}`);
      if (/\p{Cs}/u.test(name)) throw invalid(`the name ${quoted(name)} is not valid Unicode`);
      named.set(name, value);
    } else if (value instanceof Map || Array.isArray(value)) {
      for (const [key, entry] of value.entries()) visit(entry, [...path, key]);
    } else if (isRecord(value) && Object.prototype.toString.call(value) === '[object Object]') {
      for (const [key, entry] of Object.entries(value)) visit(entry, [...path, key]);
    } else {
      const problem =
        path.length > 0 ? `${quoted(name)} must be a ${what}` : `expected an object of ${what}s by name`;
      throw invalid(`${problem}, not ${show(value)}`);
    }
  };
  visit(nested, []);
  return named;
}

/** New tensors for the present values. A later assignment or `tidy` does not affect them. */
export function snapshotOf(tensors: Iterable<readonly [string, Tensor]>): Snapshot {
  if (tracing.current)
    throw new GradwireError('FAILED_PRECONDITION', 'a trace has no values. Save outside jit');
  const handles = [...tensors].map(([name, tensor]) => {
    try {
      return [name, tensor.handle] as const;
    } catch (error) {
      throw aboutTensor(name, error);
    }
  });
  return new Map(handles.map(([name, handle]) => [name, keep(new Tensor(handle))]));
}

/** Small tensors are read together, since each read is a round trip to the worker. */
const BATCH_BYTES = 2 ** 22;

/** The bytes of each tensor in turn. */
export async function* valuesOf(
  tensors: Iterable<readonly [string, Tensor]>,
): AsyncIterable<readonly [string, Uint8Array]> {
  const queue = [...tensors];
  for (let end = 0; end < queue.length;) {
    const start = end;
    for (let bytes = 0; end < queue.length && bytes < BATCH_BYTES; end++)
      bytes += bytesOf(unpackedSpec(queue[end][1])) + 1024;
    const reads = queue.slice(start, end).map(([name, tensor]) =>
      tensor.bytesToSave().then(
        (bytes) => [name, new Uint8Array(bytes)] as const,
        (error) => Promise.reject(aboutTensor(name, error)),
      ),
    );
    yield* await Promise.all(reads);
  }
}
