import { op } from '../core/op.js';
import { asTensor, checkRank, checkReal, constant, promoted, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf, integerOf, oneOf, optionsOf } from '../protocol/arguments.js';
import { INT32_MIN, isFloat, isSigned } from '../protocol/dtype.js';
import type { Attrs } from '../protocol/primitives/index.js';
import { sameShape } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, minimum, neg, sub } from './arithmetic.js';
import { bitcast, rightShift } from './bits.js';
import { gather } from './gather.js';
import { toInt } from './identity.js';
import { isNaN, less, lessEqual, logicalAnd } from './logic.js';
import { abs } from './math.js';
import { where } from './selection.js';
import { moveAxis } from './shapes.js';

export interface SortOptions {
  /** The axis to sort along. The default is the last. */
  readonly axis?: number;
  /** Puts the largest first. */
  readonly descending?: boolean;
}

const alongRows = (rows: Tensor, indices: Tensor): Tensor => gather(rows, indices, -1, rows.rank - 1);

/** int64 numbers in the order of the values. The two zeros are equal, and NaN comes last. */
function orderKeys(x: Tensor): Tensor {
  // uint32 and uint64 move down by half the range.
  if (!isFloat(x.dtype)) return add(asTensor(x, 'int64'), isSigned(x.dtype) ? 0 : -(2 ** 63));
  const magnitude = bitcast(abs(x), 'int64');
  return where(isNaN(x), 2 ** 63 - 1024, where(less(x, 0), neg(magnitude), magnitude));
}

const ArgSort: (inputs: readonly Tensor[], attrs: Attrs<'ArgSort'>) => Tensor = primitive('ArgSort', {
  gradient: null,
  // The kernels compare 32 bits. They are stable, so one sort by the low bits and one by the high bits order all 64.
  composite([x], attrs) {
    const keys = orderKeys(checkReal(x));
    const order = ArgSort([add(toInt(keys), INT32_MIN)], { ...attrs, count: x.shape.at(-1)! });
    return alongRows(order, ArgSort([alongRows(toInt(rightShift(keys, 32)), order)], attrs));
  },
});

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
