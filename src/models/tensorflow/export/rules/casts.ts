// Conversions between dtypes. A narrow operand has been widened by now; see narrow.ts.

import { DTYPES, isBool, isComplex, isHalf, isInteger, type DType } from '../../../../protocol/dtype.js';
import { dtypeIn, holdsFloats, type Block, type Value } from '../block.js';
import type { Rules } from './rule.js';

/** Casts NaN to 0, and a float out of range to the nearest integer. TensorFlow leaves both to the processor. */
function saturated(block: Block, x: Value, dtype: DType): Value {
  const { lowest, highest } = DTYPES[dtype];
  const isTooLarge = block.op('LessEqual', [Number(BigInt(highest) + 1n), x]);
  const isUnfit = block.op('LogicalOr', [isTooLarge, block.op('IsNan', [x])]);
  const fitting = block.op('SelectV2', [isUnfit, 0, block.op('Maximum', [x, Number(lowest)])]);
  const whole = block.cast(fitting, dtype);
  return block.op('SelectV2', [isTooLarge, block.scalar(highest, dtype), whole]);
}

/** These bits are zero in a float32 that lies midway between two halves. */
const BITS_BELOW_A_TIE = 0xfff;

/**
 * TensorFlow rounds a float64 to a half by way of float32, which turns a value near a tie into the tie. This gives a
 * float32 that has been moved back off the tie, to the side that it came from.
 */
function offTies(block: Block, x: Value): Value {
  const single = block.cast(x, 'float32');
  const [exact, rounded] = [x, block.cast(single, 'float64')].map((each) => block.op('Abs', [each]));
  const isBelow = (a: Value, b: Value): Value => block.cast(block.op('Less', [a, b]), 'float32');
  const side = block.op('Sub', [isBelow(rounded, exact), isBelow(exact, rounded)]);
  const lowBits = block.op('BitwiseAnd', [block.bitcast(single, 'int32'), BITS_BELOW_A_TIE]);
  const moved = block.op('Mul', [single, block.op('AddV2', [block.op('Mul', [side, 2 ** -22]), 1])]);
  return block.op('SelectV2', [block.op('Equal', [lowBits, 0]), moved, single]);
}

function converted(block: Block, x: Value, dtype: DType): Value {
  if (x.type === dtype) return x;
  if (isComplex(dtypeIn(x)))
    return isBool(dtype) ? block.op('NotEqual', [x, 0]) : converted(block, block.op('Real', [x]), dtype);
  if (holdsFloats(x) && isInteger(dtype)) return saturated(block, x, dtype);
  if (isHalf(dtype))
    return block.cast(x.type === 'float64' ? offTies(block, x) : block.cast(x, 'float32'), dtype);
  return block.cast(x, dtype);
}

export const castRules: Rules<'Cast'> = {
  Cast: ([x], { block }, { dtype }) => converted(block, x, dtype),
};
