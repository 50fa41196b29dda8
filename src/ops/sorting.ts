import { op } from '../core/op.js';
import { asTensor, checkRank, constant, promoted, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf, integerOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, minimum, sub } from './arithmetic.js';
import { gather } from './gather.js';
import { less, lessEqual, logicalAnd } from './logic.js';
import { where } from './selection.js';
import { moveAxis } from './shapes.js';

export interface SortOptions {
  /** The axis to sort along. The default is the last. */
  readonly axis?: number;
  /** Puts the largest first. */
  readonly descending?: boolean;
}

const ArgSort = primitive('ArgSort', null);

const alongRows = (rows: Tensor, indices: Tensor): Tensor => gather(rows, indices, -1, rows.rank - 1);

function sorting(
  x: TensorLike,
  options: SortOptions | undefined,
  finish: (rows: Tensor, order: Tensor) => Tensor,
): Tensor {
  const { axis = -1, descending = false } = optionsOf(options, ['axis', 'descending']);
  const value = asTensor(x);
  const rows = moveAxis(value, axisOf(axis, value.rank), -1);
  return moveAxis(finish(rows, ArgSort([rows], { descending, count: rows.shape.at(-1)! })), -1, axis);
}

/** The indices that would sort `x`. Equal values keep their order, and NaN counts as the largest. */
export const argSort = op('argSort', (x: TensorLike, options?: SortOptions): Tensor =>
  sorting(x, options, (_, order) => order),
);

/** The values in order. */
export const sort = op('sort', (x: TensorLike, options?: SortOptions): Tensor =>
  sorting(x, options, alongRows),
);

/** The `k` largest values along the last axis, in order, and their indices. A tie goes to the lower index. */
export const topk = op(
  'topk',
  (x: TensorLike, k: number = 1, _sorted?: boolean): { values: Tensor; indices: Tensor } => {
    const rows = checkRank('x', asTensor(x), 1, Infinity);
    if (integerOf('k', k, 0) > rows.shape.at(-1)!)
      throw invalid(`k is ${k}, past the last axis of shape ${show(rows.shape)}`);
    const indices = ArgSort([rows], { descending: true, count: k });
    return { values: alongRows(rows, indices), indices };
  },
);

/** Where each value would go in its sorted row: before those that it equals, or with `'right'` after them. */
export const searchSorted = op(
  'searchSorted',
  (sortedSequence: TensorLike, values: TensorLike, side: 'left' | 'right' = 'left'): Tensor => {
    const [rows, wanted] = promoted([sortedSequence, values]);
    const length = checkRank('the sequence', rows, 1, Infinity).shape.at(-1)!;
    if (rows.rank > 1 && !sameShape(rows.shape.slice(0, -1), wanted.shape.slice(0, -1))) {
      throw invalid(
        `shapes ${show(rows.shape)} and ${show(wanted.shape)} may differ only along the last axis`,
      );
    }
    const comesBefore = oneOf('the side', side, ['left', 'right']) === 'left' ? less : lessEqual;
    // A binary search for how many come before, one bit of the count at a time.
    let count = constant({ dtype: 'int32', shape: wanted.shape }, 0);
    for (let bit = 2 ** Math.floor(Math.log2(length)); bit >= 1; bit /= 2) {
      const more = add(count, bit);
      const last = alongRows(rows, sub(minimum(more, length), 1));
      count = where(logicalAnd(lessEqual(more, length), comesBefore(last, wanted)), more, count);
    }
    return count;
  },
);
