// Folds the middle axis of an expression that is seen as [outer, length, inner].

import { copy, fill } from './arrays';
import { BLOCK, Opcode, REGISTER_BYTES } from './codes';
import { apply, combine } from './elementwise';
import { begin, evaluate, Expression } from './expression';
import { workspace } from './thread';
import { allInts, at, loadSome, orderKeys, swapHalves, swapNeighbours, where } from './vector';

function foldVectors(op: Opcode, neutral: v128, from: usize, count: i32): v128 {
  let even = neutral;
  let odd = neutral;
  for (; count >= 16; count -= 16, from += 64) {
    even = combine(op, even, combine(op, v128.load(from), v128.load(from, 16)));
    odd = combine(op, odd, combine(op, v128.load(from, 32), v128.load(from, 48)));
  }
  for (; count > 0; count -= 4, from += 16) even = combine(op, even, loadSome(from, count, neutral));
  return combine(op, even, odd);
}

function foldRun(op: Opcode, neutral: v128, from: usize, count: i32): v128 {
  // The same call, but with a constant the choice of op is compiled away.
  return op == Opcode.Add
    ? foldVectors(Opcode.Add, neutral, from, count)
    : foldVectors(op, neutral, from, count);
}

function storeFolded(op: Opcode, to: usize, x: v128): void {
  const halves = combine(op, x, swapHalves(x));
  v128.store32_lane(to, combine(op, halves, swapNeighbours(halves)), 0);
}

/** For an inner size of 1 and rows that fit in a block. A unit is a row. */
export function foldShortRows(
  first: i32,
  end: i32,
  expression: Expression,
  op: Opcode,
  neutral: i32,
  length: i32,
  output: usize,
): void {
  begin(expression, (end - first) * length);
  for (let row = first; row < end;) {
    const rows = min(BLOCK / length, end - row);
    let values = evaluate(expression, row * length, rows * length);
    for (const last = row + rows; row < last; row++, values = at(values, length)) {
      storeFolded(op, at(output, row), foldRun(op, allInts(neutral), values, length));
    }
  }
}

/** For an inner size of 1. A unit is one part of a row, and the output is [outer, parts]. */
export function foldLongRows(
  first: i32,
  end: i32,
  expression: Expression,
  op: Opcode,
  neutral: i32,
  length: i32,
  output: usize,
  partLength: i32,
): void {
  const parts = (length - 1) / partLength + 1;
  begin(expression, length);
  for (let unit = first; unit < end; unit++) {
    const rowStart = (unit / parts) * length;
    const from = rowStart + (unit % parts) * partLength;
    const to = min(from + partLength, rowStart + length);
    let folded = allInts(neutral);
    for (let start = from; start < to; start += BLOCK) {
      const count = min(BLOCK, to - start);
      folded = combine(op, folded, foldRun(op, allInts(neutral), evaluate(expression, start, count), count));
    }
    storeFolded(op, at(output, unit), folded);
  }
}

/** The instruction that spreads a NaN takes eight on x86, so this finds any NaN by itself. */
function foldFourMaxima(to: usize, end: usize, from: usize, gap: usize): void {
  for (; to < end; to += 16, from += 16) {
    const a = v128.load(from), b = v128.load(from + gap); // prettier-ignore
    const c = v128.load(from + 2 * gap), d = v128.load(from + 3 * gap); // prettier-ignore
    // `pmax` keeps a NaN in its first operand, so one is only lost from the second of a pair.
    const first = v128.or(f32x4.pmax(a, b), f32x4.ne(b, b));
    const second = v128.or(f32x4.pmax(c, d), f32x4.ne(d, d));
    const both = v128.or(f32x4.pmax(first, second), f32x4.ne(second, second));
    v128.store(to, v128.or(f32x4.pmax(both, v128.load(to)), f32x4.ne(v128.load(to), v128.load(to))));
  }
}

function foldFourRuns(op: Opcode, to: usize, end: usize, from: usize, gap: usize): void {
  for (; to < end; to += 16, from += 16) {
    const half = combine(op, combine(op, v128.load(to), v128.load(from)), v128.load(from + gap));
    v128.store(to, combine(op, combine(op, half, v128.load(from + 2 * gap)), v128.load(from + 3 * gap)));
  }
}

/** A unit is up to a block of columns of one part of the length, and the output is [outer, parts, inner]. */
export function foldColumns(
  first: i32,
  end: i32,
  expression: Expression,
  op: Opcode,
  neutral: i32,
  length: i32,
  output: usize,
  partLength: i32,
  inner: i32,
): void {
  const parts = (length - 1) / partLength + 1;
  const strips = (inner - 1) / BLOCK + 1;
  // Narrow rows are folded several side by side, and those with each other at the end.
  const together = max(1, min(BLOCK / inner, partLength));
  const folded = workspace + expression.spare;
  const rest = folded + REGISTER_BYTES;
  begin(expression, together * inner);
  for (let unit = first; unit < end; unit++) {
    const part = unit / strips;
    const column = (unit % strips) * BLOCK;
    const width = min(BLOCK, inner - column);
    const from = (part / parts) * length + (part % parts) * partLength;
    const to = min(from + partLength, (part / parts + 1) * length);
    fill(folded, allInts(neutral), together * width);
    let row = from;
    // An expression with no instructions is an array, whose rows can be read side by side.
    for (; expression.length == 0 && row + 4 * together <= to; row += 4 * together) {
      const values = evaluate(expression, row * inner + column, 0);
      const end = at(folded, together * width);
      const gap = at(0, together * inner);
      if (op == Opcode.Add) inline.always(foldFourRuns(Opcode.Add, folded, end, values, gap));
      else if (op == Opcode.Maximum) foldFourMaxima(folded, end, values, gap);
      else foldFourRuns(op, folded, end, values, gap);
    }
    for (; row < to; row += together) {
      const count = min(together, to - row) * width;
      let values = evaluate(expression, row * inner + column, count);
      if (count < together * width) values = padded(rest, values, count, neutral);
      apply(op, folded, folded, values, 0, count);
    }
    for (let rows = together; rows > 1;) {
      const count = (rows >> 1) * width;
      rows -= rows >> 1;
      apply(op, folded, folded, padded(rest, at(folded, rows * width), count, neutral), 0, count);
    }
    copy(at(output, part * inner + column), folded, width);
  }
}

/** A copy that ends in a whole vector of what changes nothing. */
function padded(to: usize, from: usize, count: i32, neutral: i32): usize {
  copy(to, from, count);
  v128.store(at(to, count), allInts(neutral));
  return to;
}

/** Keys of which the largest wins. A NaN has the lowest. */
function merits(x: v128, isFloat: bool, wantsLargest: bool): v128 {
  const keys = orderKeys(x, isFloat);
  const turned = wantsLargest ? keys : v128.not(keys);
  return isFloat ? where(f32x4.eq(x, x), turned, allInts(i32.MIN_VALUE)) : turned;
}

/** argMax and argMin, where a tie goes to the lower index. A unit is up to a block of columns. */
export function findBest(
  first: i32,
  end: i32,
  expression: Expression,
  isFloat: bool,
  wantsLargest: bool,
  length: i32,
  output: usize,
  inner: i32,
): void {
  const strips = (inner - 1) / BLOCK + 1;
  // One column is searched as several, which take its elements in turn.
  const together = inner == 1 ? min(length >= 4 * BLOCK ? BLOCK : max(length >> 4, 16), length) : 1;
  const bests = workspace + expression.spare;
  const rows = bests + REGISTER_BYTES;
  begin(expression, together * inner);
  for (let unit = first; unit < end; unit++) {
    const outer = unit / strips;
    const column = (unit % strips) * BLOCK;
    const width = min(BLOCK, inner - column);
    fill(bests, allInts(i32.MIN_VALUE), together * width);
    fill(rows, allInts(0), together * width);
    for (let row = 0; row < length; row += together) {
      const count = min(together, length - row) * width;
      const values = evaluate(expression, (outer * length + row) * inner + column, count);
      for (let i = 0; i < count; i += 4) {
        const best = v128.load(at(bests, i));
        const merit = merits(v128.load(at(values, i)), isFloat, wantsLargest);
        const wins = v128.and(i32x4.gt_s(merit, best), i32x4.lt_s(i32x4(0, 1, 2, 3), allInts(count - i)));
        v128.store(at(bests, i), where(wins, merit, best));
        v128.store(at(rows, i), where(wins, allInts(row), v128.load(at(rows, i))));
      }
    }
    if (inner > 1) copy(at(output, outer * inner + column), rows, width);
    else store<i32>(at(output, outer), bestOfTurns(bests, rows, together));
  }
}

function bestOfTurns(bests: usize, rows: usize, count: i32): i32 {
  let best = load<i32>(bests);
  let bestIndex = load<i32>(rows);
  for (let i = 1; i < count; i++) {
    const merit = load<i32>(at(bests, i));
    const index = load<i32>(at(rows, i)) + i;
    if (merit < best || (merit == best && index > bestIndex)) continue;
    best = merit;
    bestIndex = index;
  }
  return bestIndex;
}
