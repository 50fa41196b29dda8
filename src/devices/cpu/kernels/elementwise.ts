// Kernels that are a fused expression and nothing more.

import { isNarrow } from '../../../protocol/dtype.js';
import { bytesOf, sizeOf } from '../../../protocol/shape.js';
import { denseOperand, Storage, type Expression, type Operand, type PlaceKernel } from '../../kernel.js';
import { BLOCK, Format } from '../assembly/codes.js';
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
    Format[expression.terms[expression.result!].dtype],
  ];
  return { jobs: [{ kernel: 'place', units: Math.ceil(size / BLOCK), work, args }] };
}

export function zeros(storage: Storage): Lowered {
  const terms = [{ kind: 'constant', dtype: 'int32', value: 0 }] as const;
  return map({ shape: [Math.ceil(storage.bytes / WORD_BYTES)], terms, stores: [{ term: 0, storage }] });
}

/** A dense float32 copy of a narrow operand, for a kernel that cannot read that. */
export function widened(operand: Operand): [Operand, Lowered] {
  if (!isNarrow(operand.dtype)) return [operand, { jobs: [] }];
  const copy = denseOperand({ dtype: 'float32', shape: operand.shape });
  const terms = [
    { ...operand, kind: 'load', layout: operand },
    { kind: 'apply', dtype: copy.dtype, op: 'Cast', args: [0] },
  ] as const;
  const { jobs } = map({ shape: copy.shape, terms, stores: [{ term: 1, storage: copy.storage }] });
  return [copy, { jobs, scratch: [copy.storage] }];
}

/** Has a kernel write into one of its epilogue's stores, if one has the width, and then runs the epilogue there in place. */
export function withEpilogue(epilogue: Expression, write: (output: Storage) => Lowered): Lowered {
  const { shape, terms, stores } = epilogue;
  const head = terms.findIndex(({ kind }) => kind === 'head');
  const bytes = bytesOf({ dtype: terms[head].dtype, shape });
  const own =
    stores.find(({ term }) => term === head) ?? stores.find(({ storage }) => storage.bytes === bytes);
  const storage = own?.storage ?? new Storage(bytes);
  const rest = stores.filter((store) => store !== own || store.term !== head);
  if (rest.length === 0) return write(storage);
  return inOrder(write(storage), {
    ...map({ ...epilogue, stores: rest }, storage),
    scratch: own ? [] : [storage],
  });
}
