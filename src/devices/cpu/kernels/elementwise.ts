// Kernels that are a fused expression and nothing more.

import { sizeOf } from '../../../protocol/shape.js';
import type { Expression, PlaceKernel, Storage } from '../../kernel.js';
import { BLOCK } from '../assembly/codes.js';
import { inOrder, layoutWords, WORD_BYTES, type Lowered } from '../job.js';
import { compileExpression } from './expression.js';

export function map(expression: Expression, head?: Storage): Lowered {
  const size = sizeOf(expression.shape);
  const { struct, work } = compileExpression(expression, { head, isAligned: true });
  return { jobs: [{ kernel: 'map', units: Math.ceil(size / BLOCK), work, args: [struct, size] }] };
}

export function place({ expression, destination, shift }: Omit<PlaceKernel, 'kind'>): Lowered {
  const size = sizeOf(expression.shape);
  const { struct, work } = compileExpression(expression);
  const args = [
    struct,
    size,
    destination.storage,
    layoutWords(destination),
    shift?.storage ?? 0,
    shift?.unit ?? 0,
  ];
  return { jobs: [{ kernel: 'place', units: Math.ceil(size / BLOCK), work, args }] };
}

export function zeros(storage: Storage): Lowered {
  const terms = [{ kind: 'constant', dtype: 'int32', value: 0 }] as const;
  return map({ shape: [storage.bytes / WORD_BYTES], terms, stores: [{ term: 0, storage }] });
}

/** Has a kernel write into one of its epilogue's stores, and then runs the epilogue there in place. */
export function withEpilogue(epilogue: Expression, write: (output: Storage) => Lowered): Lowered {
  const { terms, stores } = epilogue;
  const { storage } = stores.find(({ term }) => terms[term].kind === 'head') ?? stores[0];
  const rest = stores.filter((store) => store.storage !== storage || terms[store.term].kind !== 'head');
  return rest.length === 0
    ? write(storage)
    : inOrder(write(storage), map({ ...epilogue, stores: rest }, storage));
}
