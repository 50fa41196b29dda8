// Quotients and remainders that round down, or towards 0 as in C.

import { asTensor } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import * as ops from '../../ops/chainable.js';
import { uncheckedFloorDiv, uncheckedMod } from '../../ops/floor-division.js';
import { where } from '../../ops/selection.js';
import { isInteger, isSigned } from '../../protocol/dtype.js';
import { knownValues } from '../shapes/known.js';

type Binary = (a: Tensor, b: Tensor) => Tensor;

/** A divisor from shape arithmetic is known on the page, so checking it for zeros needs no kernel. */
const dividing =
  (checked: Binary, unchecked: Binary): Binary =>
  (a, b) =>
    isInteger(b.dtype) && knownValues(b)?.includes(0) === false ? unchecked(a, b) : checked(a, b);

export const floorDiv = dividing(ops.floorDiv, uncheckedFloorDiv);
export const mod = dividing(ops.mod, uncheckedMod);

/** Rounds towards 0. It takes no magnitudes, since the lowest whole number has none. */
export const truncateDiv: Binary = (a, b) => {
  if (!isInteger(a.dtype)) {
    const quotient = ops.div(a, b);
    return where(ops.less(quotient, 0), ops.ceil(quotient), ops.floor(quotient));
  }
  const floor = floorDiv(a, b);
  if (!isSigned(a.dtype)) return floor;
  const wasRoundedDown = ops.logicalAnd(ops.less(floor, 0), ops.notEqual(ops.mul(floor, b), a));
  return ops.add(floor, asTensor(wasRoundedDown, a.dtype));
};

/** The remainder that has the sign of `a`. */
export const truncateMod: Binary = (a, b) =>
  isInteger(a.dtype)
    ? ops.sub(a, ops.mul(truncateDiv(a, b), b))
    : ops.mul(mod(ops.abs(a), ops.abs(b)), ops.sign(a));
