// The rare float32 ops that take one lane at a time, with TensorFlow's results at the edges.

import { Opcode } from './codes';
import { doubleResult } from './reals';

function laneResult(op: Opcode, a: f32, b: f32): f32 {
  // prettier-ignore
  switch (op) {
    case Opcode.Acos: return Mathf.acos(a);
    case Opcode.Asin: return Mathf.asin(a);
    case Opcode.Atan2: return Mathf.atan2(a, b);
    case Opcode.Pow: return a == 1 || (a == -1 && abs(b) == Infinity) ? 1 : Mathf.pow(a, b);
    // A remainder is exact in either width, and Mathf loses digits as it reduces a huge angle.
    default: return <f32>doubleResult(op, a, b);
  }
}

export function lanewise(op: Opcode, a: v128, b: v128): v128 {
  return f32x4(
    laneResult(op, f32x4.extract_lane(a, 0), f32x4.extract_lane(b, 0)),
    laneResult(op, f32x4.extract_lane(a, 1), f32x4.extract_lane(b, 1)),
    laneResult(op, f32x4.extract_lane(a, 2), f32x4.extract_lane(b, 2)),
    laneResult(op, f32x4.extract_lane(a, 3), f32x4.extract_lane(b, 3)),
  );
}
