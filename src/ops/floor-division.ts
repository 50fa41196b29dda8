// Division that rounds down, and its remainder.

import { binary, type BinaryOp } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { promoted, type TensorLike } from '../core/operands.js';
import { isInteger } from '../protocol/dtype.js';
import { mul, neg } from './arithmetic.js';
import { checkedDivisors } from './checks.js';

// These two are for callers who know that no whole divisor is zero.
export const uncheckedFloorDiv = binary('FloorDiv', { least: 'int32' });
export const uncheckedMod = binary('Mod', { least: 'int32', saves: 'inputs' }, (dy, [a, b]) => [
  dy,
  () => mul(dy, neg(uncheckedFloorDiv(a, b))),
]);

/** No whole number can stand for a division by zero, so there it is a late failure. */
const checked = (divide: BinaryOp): BinaryOp =>
  op(divide.name, (a: TensorLike, b: TensorLike) => {
    const [dividend, divisor] = promoted([a, b], 'int32');
    const isSafe = !isInteger(divisor.dtype) || (typeof b === 'number' && b !== 0);
    return divide(dividend, isSafe ? divisor : checkedDivisors(divisor));
  });

/** `a / b`, rounded down. An integer division by zero fails. */
export const floorDiv = checked(uncheckedFloorDiv);

/** The remainder of `floorDiv`, which has the sign of `b`. */
export const mod = checked(uncheckedMod);
