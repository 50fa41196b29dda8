// The rare ops that take one lane at a time, with TensorFlow's results at the edges.

import { Opcode } from './codes';

function mod(a: f32, b: f32): f32 {
  const rest = a % b;
  return rest != 0 && a < 0 != b < 0 ? rest + b : rest;
}

function floorDivInt(a: i32, b: i32): i32 {
  // Both would trap.
  if (b == 0 || b == -1) return a * b;
  const truncated = a / b;
  return truncated - <i32>(truncated * b != a && a < 0 != b < 0);
}

function powInt(base: i32, exponent: i32): i32 {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  let result = 1;
  for (let rest = <u32>abs(exponent); rest > 0; rest >>= 1, base *= base) if (rest & 1) result *= base;
  return result;
}

function floatResult(op: Opcode, a: f32, b: f32): f32 {
  // prettier-ignore
  switch (op) {
    case Opcode.Acos: return Mathf.acos(a);
    case Opcode.Asin: return Mathf.asin(a);
    case Opcode.Atan2: return Mathf.atan2(a, b);
    // Mathf loses digits as it reduces a huge angle.
    case Opcode.Cos: return <f32>Math.cos(a);
    case Opcode.Sin: return <f32>Math.sin(a);
    case Opcode.Mod: return mod(a, b);
    case Opcode.Pow: return a == 1 || (a == -1 && abs(b) == Infinity) ? 1 : Mathf.pow(a, b);
    default: return unreachable();
  }
}

function laneResult(op: Opcode, a: i32, b: i32): i32 {
  // prettier-ignore
  switch (op) {
    case Opcode.FloorDivInt: return floorDivInt(a, b);
    case Opcode.ModInt: return b == 0 ? 0 : a - floorDivInt(a, b) * b;
    case Opcode.PowInt: return powInt(a, b);
    default: return reinterpret<i32>(floatResult(op, reinterpret<f32>(a), reinterpret<f32>(b)));
  }
}

export function lanewise(op: Opcode, a: v128, b: v128): v128 {
  return i32x4(
    laneResult(op, i32x4.extract_lane(a, 0), i32x4.extract_lane(b, 0)),
    laneResult(op, i32x4.extract_lane(a, 1), i32x4.extract_lane(b, 1)),
    laneResult(op, i32x4.extract_lane(a, 2), i32x4.extract_lane(b, 2)),
    laneResult(op, i32x4.extract_lane(a, 3), i32x4.extract_lane(b, 3)),
  );
}
