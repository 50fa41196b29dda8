// Powers and shifts of whole numbers, which have 32 or 64 bits by now; see narrow.ts.

import { bytesPerElement, isSigned } from '../../../../protocol/dtype.js';
import { dtypeIn, type Block, type Value } from '../block.js';
import { fillOf, isInRange } from './rule.js';

/** TensorFlow has only signed powers. An int64 power wraps to the same bits, if its exponent is not negative. */
function unsignedPower(block: Block, base: Value, exponent: Value): Value {
  const wide = block.cast(exponent, 'uint64');
  // Modulo 2⁶⁴, the powers of an odd base repeat every 2⁶², and those of an even base are zero long before that.
  const fitting = block.op('Minimum', [
    wide,
    block.op('AddV2', [block.op('FloorMod', [wide, 2 ** 62]), 2 ** 62]),
  ]);
  return block.cast(
    block.op(
      'Pow',
      [base, fitting].map((x) => block.cast(x, 'int64')),
    ),
    base.type,
  );
}

/** TensorFlow refuses a negative exponent. Gradwire then gives 0, unless the base is 1 or -1. */
export function wholePower(block: Block, base: Value, exponent: Value): Value {
  if (!isSigned(dtypeIn(base))) return unsignedPower(block, base, exponent);
  if ((fillOf(exponent) ?? -1) >= 0) return block.op('Pow', [base, exponent]);
  const isNegative = block.op('Less', [exponent, 0]);
  const safe = block.op('SelectV2', [isNegative, block.op('FloorMod', [exponent, 2]), exponent]);
  const vanishes = block.op('LogicalAnd', [isNegative, block.op('NotEqual', [block.op('Abs', [base]), 1])]);
  return block.op('SelectV2', [vanishes, 0, block.op('Pow', [base, safe])]);
}

/** TensorFlow clamps a count that is out of range. Gradwire shifts every bit out. */
export const shifting =
  (name: 'LeftShift' | 'RightShift') =>
  (block: Block, x: Value, count: Value): Value => {
    const width = 8 * bytesPerElement(dtypeIn(x));
    const isInside = isInRange(block, count, width);
    return name === 'RightShift' && isSigned(dtypeIn(x))
      ? block.op(name, [x, block.op('SelectV2', [isInside, count, width - 1])])
      : block.op('SelectV2', [isInside, block.op(name, [x, count]), 0]);
  };
