// Ops on the bits of whole numbers, in two's complement. Those of two tensors broadcast.

import type { BinaryOp } from '../core/elementwise.js';
import { op } from '../core/op.js';
import { asTensor, promoted, upload, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import { Tensor } from '../core/tensor.js';
import { flatten } from '../core/values.js';
import { dtypeOf } from '../protocol/arguments.js';
import { isBool, isInteger, type DType } from '../protocol/dtype.js';
import { invalid } from '../protocol/status.js';
import { neg, sub } from './arithmetic.js';
import { logicalAnd, logicalNot, logicalOr, logicalXor } from './logic.js';

/** Plain numbers would be floats, which have no such ops. So they take the dtype of the integer beside them, or int32. */
function wholeOperands(operands: readonly TensorLike[]): Tensor[] {
  const beside = operands.find((x): x is Tensor => x instanceof Tensor && isInteger(x.dtype));
  return promoted(
    operands.map((x) =>
      x instanceof Tensor || [x].flat(Infinity as 1).every((value) => typeof value === 'boolean')
        ? x
        : upload(flatten(x, beside?.dtype ?? 'int32', true)),
    ),
  );
}

function bitwise(
  name: `Bitwise${'And' | 'Or' | 'Xor'}` | `${'Left' | 'Right'}Shift`,
  onBools?: BinaryOp,
): BinaryOp {
  const run = primitive(name, null);
  return op(name[0].toLowerCase() + name.slice(1), (a: TensorLike, b: TensorLike) => {
    const [x, y] = wholeOperands([a, b]);
    return onBools && isBool(x.dtype) ? onBools(x, y) : run(promoted([x, y], 'int32'));
  });
}

/** `a & b`. */
export const bitwiseAnd = bitwise('BitwiseAnd', logicalAnd);

/** `a | b`. */
export const bitwiseOr = bitwise('BitwiseOr', logicalOr);

/** `a ^ b`. */
export const bitwiseXor = bitwise('BitwiseXor', logicalXor);

/** `~x`, or for a bool, `!x`. */
export const bitwiseNot = op('bitwiseNot', (x: TensorLike): Tensor => {
  const [value] = wholeOperands([x]);
  if (isBool(value.dtype)) return logicalNot(value);
  if (!isInteger(value.dtype)) throw invalid(`it does not take ${value.dtype}`);
  return sub(neg(value), 1);
});

/** The same as `bitwiseNot`. */
export const invert = op('invert', (x: TensorLike): Tensor => bitwiseNot(x));

/** `a << b`. A count that is negative, or not below the width, shifts every bit out. */
export const leftShift = bitwise('LeftShift');

/** `a >> b`, which keeps the sign of a signed dtype. It counts as `leftShift` does. */
export const rightShift = bitwise('RightShift');

const Bitcast = primitive('Bitcast', null);

/**
 * The same bytes as another dtype, with no copy and no gradient. A narrower dtype adds a last axis, lowest byte first,
 * and a wider one takes that axis away.
 */
export const bitcast = op('bitcast', (x: TensorLike, dtype: DType): Tensor => {
  const value = asTensor(x);
  if (isBool(value.dtype) || isBool(dtypeOf(dtype))) throw invalid('it does not take bool. Use cast');
  return Bitcast([value], { dtype });
});
