// Two arithmetic ops in one pass over a block, which saves a store and a load. Each rounds as it would alone.

import { Opcode } from './codes';
import { combine } from './elementwise';
import { at } from './vector';

export function pairsUp(op: Opcode): bool {
  return op == Opcode.Add || op == Opcode.Mul;
}

function computePair(first: Opcode, second: Opcode, a: v128, b: v128, c: v128): v128 {
  return combine(second, combine(first, a, b), c);
}

/** For constant ops. */
function applyKnown(
  first: Opcode,
  second: Opcode,
  out: usize,
  a: usize,
  b: usize,
  c: usize,
  end: usize,
): void {
  for (; out + 64 <= end; out += 64, a += 64, b += 64, c += 64) {
    v128.store(out, computePair(first, second, v128.load(a), v128.load(b), v128.load(c)));
    v128.store(out, computePair(first, second, v128.load(a, 16), v128.load(b, 16), v128.load(c, 16)), 16);
    v128.store(out, computePair(first, second, v128.load(a, 32), v128.load(b, 32), v128.load(c, 32)), 32);
    v128.store(out, computePair(first, second, v128.load(a, 48), v128.load(b, 48), v128.load(c, 48)), 48);
  }
  for (; out < end; out += 16, a += 16, b += 16, c += 16)
    v128.store(out, computePair(first, second, v128.load(a), v128.load(b), v128.load(c)));
}

/** second(first(a, b), c), in whole vectors. */
export function applyPair(
  first: Opcode,
  second: Opcode,
  out: usize,
  a: usize,
  b: usize,
  c: usize,
  count: i32,
): void {
  const end = at(out, count);
  if (first == Opcode.Add) {
    if (second == Opcode.Add) inline.always(applyKnown(Opcode.Add, Opcode.Add, out, a, b, c, end));
    else inline.always(applyKnown(Opcode.Add, Opcode.Mul, out, a, b, c, end));
  } else if (second == Opcode.Add) inline.always(applyKnown(Opcode.Mul, Opcode.Add, out, a, b, c, end));
  else inline.always(applyKnown(Opcode.Mul, Opcode.Mul, out, a, b, c, end));
}
