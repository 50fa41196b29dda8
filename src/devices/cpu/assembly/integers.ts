// The elementwise primitives on one whole number, in 64 bits. Narrower ones are extended to that first.

import { Opcode } from './codes';

function floorDiv(a: i64, b: i64, isSigned: bool): i64 {
  if (b == 0) return 0;
  if (!isSigned) return <u64>a / <u64>b;
  // The lowest number divided by -1 would trap.
  if (b == -1) return -a;
  const truncated = a / b;
  return truncated - <i64>(truncated * b != a && a < 0 != b < 0);
}

function power(base: i64, exponent: i64, isSigned: bool): i64 {
  if (isSigned && exponent < 0 && base != 1 && base != -1) return 0;
  let result: i64 = 1;
  for (let rest = <u64>(isSigned ? abs(exponent) : exponent); rest > 0; rest >>= 1, base *= base)
    if (rest & 1) result *= base;
  return result;
}

export function integerResult(op: Opcode, a: i64, b: i64, isSigned: bool): i64 {
  const isLess = isSigned ? a < b : <u64>a < <u64>b;
  const isNegative = isSigned && a < 0;
  // prettier-ignore
  switch (op) {
    case Opcode.Abs: return isNegative ? -a : a;
    case Opcode.Neg: return -a;
    case Opcode.Relu: return isNegative ? 0 : a;
    case Opcode.Sign: return isNegative ? -1 : <i64>(a != 0);
    case Opcode.Add: return a + b;
    case Opcode.Sub: return a - b;
    case Opcode.Mul: return a * b;
    case Opcode.FloorDiv: return floorDiv(a, b, isSigned);
    case Opcode.Mod: return b == 0 ? 0 : a - floorDiv(a, b, isSigned) * b;
    case Opcode.Pow: return power(a, b, isSigned);
    case Opcode.Maximum: return isLess ? b : a;
    case Opcode.Minimum: return isLess ? a : b;
    case Opcode.BitwiseAnd: return a & b;
    case Opcode.BitwiseOr: return a | b;
    case Opcode.BitwiseXor: return a ^ b;
    case Opcode.LeftShift: return <u64>b < 64 ? a << b : 0;
    case Opcode.RightShift: return <u64>b >= 64 ? -(<i64>isNegative) : isSigned ? a >> b : a >>> b;
    case Opcode.Equal: return <i64>(a == b);
    case Opcode.Less: return <i64>isLess;
    case Opcode.LessEqual: return <i64>(isLess || a == b);
    default: return unreachable();
  }
}
