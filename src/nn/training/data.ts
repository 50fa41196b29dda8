// Where the batches of an epoch come from: rows of tensors on the device, or an iterable.

import { leavesOf, tensorsIn, type Nested } from '../../core/nested.js';
import { asTensor, type TensorLike } from '../../core/operands.js';
import { Tensor } from '../../core/tensor.js';
import { dispose, keep, tidy } from '../../core/tidy.js';
import { isTyped } from '../../core/values.js';
import { range } from '../../ops/creation.js';
import { randomUniformInt } from '../../ops/random.js';
import { integerOf } from '../../protocol/arguments.js';
import { INT32_MAX } from '../../protocol/dtype.js';
import { GradwireError, invalid, show } from '../../protocol/status.js';

/** Inputs and targets, with an example for each index of their first axis. Either may be an array or an object of tensors. */
export interface Examples {
  readonly x: TensorLike | Nested<TensorLike>;
  readonly y: TensorLike | Nested<TensorLike>;
}

export type Batches = Iterable<Examples> | AsyncIterable<Examples>;

/** All examples at once, their batches, or a function that gives the batches of an epoch. */
export type Data = Examples | Batches | ((epoch: number) => Batches);

export interface Tensors {
  readonly x: Nested<Tensor>;
  readonly y: Nested<Tensor>;
}

/** The tensors of a batch are made when `take` is called, inside the caller's scope. */
export interface Batch {
  readonly size: number;
  take(): { readonly tensors: Tensors; readonly rows?: Tensor };
}

export interface Feed {
  /** The batches in an epoch, where that is known. */
  readonly length?: number;
  /** The tensors that its batches come from, as far as it knows them. A feed that cannot repeat an epoch has no such list. */
  readonly sources?: readonly Tensor[];
  batches(epoch: number): AsyncIterable<Batch> | Iterable<Batch>;
  dispose(): void;
}

const isValues = (value: unknown): boolean =>
  typeof value !== 'object' || isTyped(value) || (Array.isArray(value) && isValues(value[0]));

/** Each is a tensor of its own, so that the caller's may be disposed or assigned meanwhile. */
function tensorsOf(value: unknown): Nested<Tensor> {
  if (value instanceof Tensor) return new Tensor(value.handle);
  if (value === null || isValues(value)) return asTensor(value as TensorLike);
  if (Array.isArray(value)) return value.map(tensorsOf);
  return Object.fromEntries(Object.entries(value as object).map(([key, inner]) => [key, tensorsOf(inner)]));
}

function examplesOf(given: unknown): [Tensors, count: number] {
  const { x, y } = Object(given) as Partial<Examples>;
  if (x == null || y == null) throw invalid(`expected examples as { x, y }, not ${show(given)}`);
  return tidy(() => {
    const tensors = { x: tensorsOf(x), y: tensorsOf(y) };
    const shapes = (leavesOf(tensors) as Tensor[]).map(({ shape }) => shape);
    const count = shapes[0]?.[0];
    if (!count || shapes.some(([first]) => first !== count))
      throw invalid(
        `x and y must have the same number of examples, at least one, but have shapes ${show(shapes)}`,
      );
    return [tensors, count];
  });
}

function feedOfRows(examples: unknown, batchSize: number, shuffles: boolean): Feed {
  const [tensors, count] = examplesOf(examples);
  for (const tensor of leavesOf(tensors)) keep(tensor as Tensor);
  return {
    length: Math.ceil(count / batchSize),
    sources: leavesOf(tensors) as Tensor[],
    *batches() {
      const order = tidy(() =>
        shuffles ? randomUniformInt([count], 0, INT32_MAX).argSort() : range(0, count, 1, 'int32'),
      );
      try {
        for (let start = 0; start < count; start += batchSize) {
          const size = Math.min(batchSize, count - start);
          yield { size, take: () => ({ tensors, rows: order.slice(start, size) }) };
        }
      } finally {
        order.dispose();
      }
    },
    dispose: () => dispose(tensors),
  };
}

function feedOfBatches(name: string, source: (epoch: number) => unknown): Feed {
  let isFirst = true;
  return {
    async *batches(epoch) {
      const batches = source(epoch);
      if (!isIterable(batches))
        throw invalid(`the function for the ${name} must give an iterable, not ${show(batches)}`);
      let isEmpty = true;
      for await (const batch of batches) {
        const [tensors, size] = examplesOf(batch);
        isEmpty = false;
        try {
          yield { size, take: () => ({ tensors }) };
        } finally {
          dispose(tensors);
        }
      }
      const hint = isFirst ? '' : '. A generator can be used only once, so pass a function that makes one';
      if (isEmpty)
        throw new GradwireError('FAILED_PRECONDITION', `the ${name} gave no batch in epoch ${epoch}${hint}`);
      isFirst = false;
    },
    dispose() {},
  };
}

const isIterable = (value: unknown): value is Batches =>
  typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value);

export function feedOf(name: string, data: Data, batchSize = 32, shuffles = false): Feed {
  integerOf('batchSize', batchSize, 1);
  if (typeof data === 'function') return { ...feedOfBatches(name, data), sources: [] };
  if (!isIterable(data)) return feedOfRows(data, batchSize, shuffles);
  return {
    ...feedOfBatches(name, () => data),
    sources: Array.isArray(data) ? [...tensorsIn(data)] : undefined,
  };
}
