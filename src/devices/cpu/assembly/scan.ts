// Running sums, products and recurrences along the middle axis of [outer, length, inner].

import { BLOCK, Scan } from './codes';
import { workspace } from './thread';
import { at } from './vector';

/** A unit is up to a block of columns. Floats run in doubles, so a long line loses no digits. */
export function scan(
  first: i32,
  end: i32,
  a: usize,
  b: usize,
  output: usize,
  length: i32,
  inner: i32,
  op: Scan,
  isFloat: bool,
  isReversed: bool,
): void {
  const strips = (inner - 1) / BLOCK + 1;
  for (let unit = first; unit < end; unit++) {
    const column = (unit % strips) * BLOCK;
    const width = min(BLOCK, inner - column);
    const line = (unit / strips) * length;
    for (let step = 0; step < length; step++) {
      const start = (line + (isReversed ? length - 1 - step : step)) * inner + column;
      for (let i = 0; i < width; i++) {
        const running = at(workspace, 2 * i);
        const to = at(output, start + i);
        if (isFloat) store<f32>(to, <f32>advance(running, op, step == 0, at(a, start + i), at(b, start + i)));
        else store<i32>(to, advanceInt(running, op, step == 0, load<i32>(at(a, start + i))));
      }
    }
  }
}

function advance(running: usize, op: Scan, isFirst: bool, a: usize, b: usize): f64 {
  const before = load<f64>(running);
  let value = <f64>load<f32>(op == Scan.Recurrence ? b : a);
  if (!isFirst) {
    if (op == Scan.CumSum) value += before;
    else if (op == Scan.CumProd) value *= before;
    // A zero stays a zero beside an infinite factor.
    else if (before != 0) value += before * load<f32>(a);
  }
  store<f64>(running, value);
  return value;
}

function advanceInt(running: usize, op: Scan, isFirst: bool, value: i32): i32 {
  if (!isFirst) value = op == Scan.CumSum ? value + load<i32>(running) : value * load<i32>(running);
  store<i32>(running, value);
  return value;
}
