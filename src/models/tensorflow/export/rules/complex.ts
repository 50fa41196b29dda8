// The functions of complex numbers for which TensorFlow's own op is wrong at a zero, on a branch cut or far from 1.

import type { Block, Value } from '../block.js';

export const partsOf = (block: Block, z: Value): Value[] => [block.op('Real', [z]), block.op('Imag', [z])];

/** Divides each part by a real number. */
const partsOver = (block: Block, parts: readonly Value[], divisor: Value): Value =>
  block.op(
    'Complex',
    parts.map((part) => block.op('RealDiv', [part, divisor])),
  );

/** A division by zero divides each part by it. Elsewhere that branch divides by 1, so that its gradient is not NaN. */
export function complexQuotient(block: Block, a: Value, b: Value): Value {
  const isZero = block.op('Equal', [b, 0]);
  const byZero = partsOver(
    block,
    partsOf(block, a),
    block.op('SelectV2', [isZero, block.op('Real', [b]), 1]),
  );
  return block.op('SelectV2', [isZero, byZero, block.op('RealDiv', [a, b])]);
}

/** TensorFlow's op takes a divisor for zero if its square vanishes. */
export function complexQuotientOrZero(block: Block, a: Value, b: Value): Value {
  const isZero = block.op('Equal', [b, 0]);
  return block.op('SelectV2', [isZero, 0, block.op('RealDiv', [a, block.op('SelectV2', [isZero, 1, b])])]);
}

export function complexLog(block: Block, z: Value): Value {
  const angle = block.op('Atan2', partsOf(block, z).reverse());
  return block.op('Complex', [block.op('Log', [block.op('ComplexAbs', [z])]), angle]);
}

/** TensorFlow's op gives NaN where it overflows. Past a real part of 1, the subtraction loses nothing. */
export function complexExpm1(block: Block, z: Value): Value {
  const isLarge = block.op('Less', [1, block.op('Real', [z])]);
  // TensorFlow's optimizer would turn a Sub back into Expm1.
  return block.op('SelectV2', [
    isLarge,
    block.op('AddV2', [block.op('Exp', [z]), -1]),
    block.op('Expm1', [z]),
  ]);
}

export function complexRsqrt(block: Block, z: Value): Value {
  const [real, imag] = partsOf(block, block.op('Sqrt', [z]));
  const isZero = block.op('Equal', [z, 0]);
  const conjugate = [block.op('SelectV2', [isZero, 1, real]), block.op('Neg', [imag])];
  return partsOver(block, conjugate, block.op('ComplexAbs', [z]));
}

export const complexLog1p = (block: Block, z: Value): Value =>
  block.op('SelectV2', [block.op('Equal', [z, -1]), -Infinity, block.op('Log1p', [z])]);

/** Zero to the power of zero is 1, to a negative whole power it is 1 / 0, and to a positive one it is 0. */
export function complexPower(block: Block, base: Value, exponent: Value): Value {
  const real = block.op('Real', [exponent]);
  const isWhole = block.op('Equal', [exponent, block.cast(block.op('Floor', [real]), 'complex64')]);
  const undefinedPower = block.op('Complex', [
    block.op('SelectV2', [isWhole, Infinity, block.scalar(NaN, 'float32')]),
    NaN,
  ]);
  const ofZero = block.op('SelectV2', [block.op('Less', [0, real]), 0, undefinedPower]);
  const power = block.op('SelectV2', [
    block.op('Equal', [base, 0]),
    ofZero,
    block.op('Pow', [base, exponent]),
  ]);
  return block.op('SelectV2', [block.op('Equal', [exponent, 0]), 1, power]);
}
