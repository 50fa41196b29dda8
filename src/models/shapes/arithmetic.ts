// Arithmetic on single values, which wraps and rounds as the devices do.

import { fromHalf, toHalf } from '../../core/halves.js';
import { DTYPES, isBool, isFloat, isHalf, isSigned, isWide, type DType } from '../../protocol/dtype.js';
import type { Op } from '../../protocol/primitives/index.js';

/** A float is a number, and a whole number or a bool is a bigint. NaN stands for a value that is not known. */
export type Scalar = number | bigint;

export const isUnknown = (value: Scalar): boolean => Number.isNaN(value);

function toFloat(value: Scalar, dtype: DType): number {
  const double = Number(value);
  if (isWide(dtype)) return double;
  // Rounding to a double first could give another float than a device's single step does.
  if (typeof value === 'bigint' && BigInt(double) !== value) return NaN;
  const rounded = typeof value === 'bigint' || !isHalf(dtype) ? Math.fround(double) : double;
  return isHalf(dtype) ? fromHalf(dtype, toHalf(dtype, rounded)) : rounded;
}

/** The value in another dtype. A whole number wraps, and a float is held within the range of an integer. */
export function converted(value: Scalar, dtype: DType): Scalar {
  if (isUnknown(value)) return NaN;
  if (isFloat(dtype)) return toFloat(value, dtype);
  if (isBool(dtype)) return BigInt(Boolean(value));
  const { bytes, lowest, highest } = DTYPES[dtype];
  if (typeof value === 'number')
    return BigInt(value <= lowest ? lowest : value >= highest ? highest : Math.trunc(value));
  return isSigned(dtype) ? BigInt.asIntN(8 * bytes, value) : BigInt.asUintN(8 * bytes, value);
}

type Formulas<T> = { readonly [O in Op]?: (a: T, b: T) => Scalar | boolean };

const ON_BOTH = {
  Maximum: (a: Scalar, b: Scalar) => (a < b ? b : a),
  Minimum: (a: Scalar, b: Scalar) => (b < a ? b : a),
  Equal: (a: Scalar, b: Scalar) => a === b,
  Less: (a: Scalar, b: Scalar) => a < b,
  LessEqual: (a: Scalar, b: Scalar) => a <= b,
};

function power(base: bigint, exponent: bigint): Scalar {
  if (exponent < 0) return NaN;
  let result = 1n;
  for (let [square, rest] = [base, exponent]; rest > 0; rest >>= 1n) {
    if (rest & 1n) result = BigInt.asIntN(64, result * square);
    square = BigInt.asIntN(64, square * square);
  }
  return result;
}

const wholeMod = (a: bigint, b: bigint): bigint => ((a % b) + b) % b;

const placesOf = (count: bigint): bigint => (count < 0 || count > 64 ? 64n : count);

const ON_WHOLE_NUMBERS: Formulas<bigint> = {
  ...ON_BOTH,
  Abs: (x) => (x < 0 ? -x : x),
  Neg: (x) => -x,
  Relu: (x) => (x < 0 ? 0n : x),
  Sign: (x) => (x < 0 ? -1n : x > 0),
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  FloorDiv: (a, b) => (b ? (a - wholeMod(a, b)) / b : NaN),
  Mod: (a, b) => (b ? wholeMod(a, b) : NaN),
  Pow: power,
  BitwiseAnd: (a, b) => a & b,
  BitwiseOr: (a, b) => a | b,
  BitwiseXor: (a, b) => a ^ b,
  LeftShift: (a, b) => a << placesOf(b),
  RightShift: (a, b) => a >> placesOf(b),
  LogicalNot: (x) => !x,
};

const ON_FLOATS: Formulas<number> = {
  ...ON_BOTH,
  Abs: Math.abs,
  Ceil: Math.ceil,
  Exp: Math.exp,
  Floor: Math.floor,
  Log: Math.log,
  Neg: (x) => -x,
  Relu: (x) => Math.max(x, 0),
  Round: (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x)),
  Sign: Math.sign,
  Sqrt: Math.sqrt,
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  Div: (a, b) => a / b,
  Mod: (a, b) => (a % b !== 0 && a < 0 !== b < 0 ? (a % b) + b : a % b),
  Pow: Math.pow,
};

export const ARITHMETIC_OPS = Object.keys({ ...ON_WHOLE_NUMBERS, ...ON_FLOATS }) as readonly Op[];

/** The result of an op on one value or two, before it is rounded or wrapped. `dtype` is that of the operands. */
export function compute(op: Op, dtype: DType, a: Scalar, b: Scalar = a): Scalar {
  if (isUnknown(a) || isUnknown(b)) return NaN;
  // The quotient is rounded before the floor is taken, so 1 / 0.1 gives 10 in float32.
  if (op === 'FloorDiv' && isFloat(dtype))
    return Math.floor(toFloat(Number(a) / Number(b), DTYPES[dtype].arithmetic));
  const formula = ((isFloat(dtype) ? ON_FLOATS : ON_WHOLE_NUMBERS) as Formulas<Scalar>)[op];
  const result = formula?.(a, b) ?? NaN;
  return typeof result === 'boolean' ? BigInt(result) : result;
}
