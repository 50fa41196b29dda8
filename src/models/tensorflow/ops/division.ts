// TensorFlow's quotients and remainders.

import { asTensor } from '../../../core/operands.js';
import * as ops from '../../../ops/chainable.js';
import { uncheckedFloorDiv, uncheckedMod } from '../../../ops/floor-division.js';
import { where } from '../../../ops/selection.js';
import { isHalf, isInteger, isSigned } from '../../../protocol/dtype.js';
import { knownValues } from '../../shapes/known.js';
import { direct, type Direct, type TfOps } from './definition.js';

/** A divisor from shape arithmetic is known on the page, so checking it for zeros needs no kernel. */
const dividing =
  (checked: Direct, unchecked: Direct): Direct =>
  (a, b) =>
    isInteger(b.dtype) && knownValues(b)?.includes(0) === false ? unchecked(a, b) : checked(a, b);

const floorDiv = dividing(ops.floorDiv, uncheckedFloorDiv);
const mod = dividing(ops.mod, uncheckedMod);

/** Rounds towards 0. It takes no magnitudes, since the lowest whole number has none. */
export const truncateDiv: Direct = (a, b) => {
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
const truncateMod: Direct = (a, b) =>
  isInteger(a.dtype)
    ? ops.sub(a, ops.mul(truncateDiv(a, b), b))
    : ops.mul(mod(ops.abs(a), ops.abs(b)), ops.sign(a));

const div = direct(2, (a, b) => (isInteger(a.dtype) ? truncateDiv(a, b) : ops.div(a, b)));

export const divisionOps: TfOps = {
  RealDiv: div,
  Div: div,
  TruncateDiv: direct(2, truncateDiv),
  // TensorFlow rounds a quotient of halves before it takes the floor.
  FloorDiv: direct(2, (a, b) => (isHalf(a.dtype) ? ops.floor(ops.div(a, b)) : floorDiv(a, b))),
  FloorMod: direct(2, mod),
  Mod: direct(2, truncateMod),
  TruncateMod: direct(2, truncateMod),
};
