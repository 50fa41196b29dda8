// Reductions. A long one is cut into parts by its shape alone, so the count of threads never changes a result.

import { isFloat, type DType } from '../../../protocol/dtype.js';
import { PRIMITIVES } from '../../../protocol/primitives/index.js';
import { FOLDED_WITH } from '../../../protocol/primitives/reductions.js';
import { wordsOf } from '../../constants.js';
import { Storage, type Expression, type ReduceKernel } from '../../kernel.js';
import { denseLayout } from '../../layout.js';
import { BLOCK, Format, Opcode } from '../assembly/codes.js';
import { hasSimd, inOrder, type Lowered } from '../job.js';
import { compileExpression } from './expression.js';

type Reduction = Omit<ReduceKernel, 'kind'>;

/** A float sum loses digits as it grows, so a part has only this many blocks. */
const BLOCKS_PER_PART = 64;

export function loaded(storage: Storage, dtype: DType, size: number): Expression {
  const shape = [size];
  return {
    shape,
    terms: [{ kind: 'load', dtype, storage, layout: denseLayout(shape) }],
    stores: [],
    result: 0,
  };
}

export function reduce(reduction: Reduction): Lowered {
  const { op, expression, outer, length, inner, output } = reduction;
  const { dtype } = expression.terms[expression.result!];
  const areFloats = isFloat(dtype);
  const { struct, work } = compileExpression(expression);
  const strips = Math.ceil(inner / BLOCK);
  if (op === 'ArgMax' || op === 'ArgMin') {
    const args = [struct, areFloats, op === 'ArgMax', length, output, inner];
    return { jobs: [{ kernel: 'findBest', units: outer * strips, work: 4 * work, args }] };
  }

  const name = FOLDED_WITH[op];
  const isScalar = !hasSimd(dtype);
  const [neutral] = wordsOf(dtype, PRIMITIVES[op].valueIfEmpty?.(dtype) ?? 0);
  const fold = [
    struct,
    Opcode[dtype === 'int32' ? (`${name}Int` as const) : name],
    isScalar ? Format[dtype] : neutral,
    length,
  ];
  if (inner === 1 && length <= BLOCK && !isScalar) {
    return {
      jobs: [{ kernel: 'foldShortRows', units: outer, work: work + 5 * outer, args: [...fold, output] }],
    };
  }
  const partLength = Math.min(length, BLOCKS_PER_PART * Math.max(1, Math.floor(BLOCK / inner)));
  const parts = Math.ceil(length / partLength);
  const partials = parts > 1 ? new Storage(parts * output.bytes) : output;
  const kernel = isScalar ? 'foldEach' : inner === 1 ? 'foldLongRows' : 'foldColumns';
  const jobs = [
    { kernel, units: outer * parts * strips, work, args: [...fold, partials, partLength, inner] },
  ] as const;
  if (parts === 1) return { jobs };
  const rest = { ...reduction, expression: loaded(partials, dtype, outer * parts * inner), length: parts };
  return inOrder({ jobs, scratch: [partials] }, reduce(rest));
}

/** Adds up the middle axis of floats of shape [outer, parts, inner]. */
export function sumParts(
  partials: Storage,
  outer: number,
  parts: number,
  inner: number,
  output: Storage,
): Lowered {
  const expression = loaded(partials, 'float32', outer * parts * inner);
  return inOrder(
    { jobs: [], scratch: [partials] },
    reduce({ op: 'Sum', expression, outer, length: parts, inner, output }),
  );
}
