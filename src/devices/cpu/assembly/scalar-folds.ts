// Reductions, scans and scatter-add one value at a time, for uint32 and the 64-bit dtypes.

import { fill } from './arrays';
import { BLOCK, Format, Opcode, Scan } from './codes';
import { begin, evaluate, Expression } from './expression';
import { elementAt, shiftOf } from './formats';
import { computeOne, readOne, writeOne } from './scalars';
import { allInts, at } from './vector';

/** A unit is up to a block of columns of one part of the length, and the output is [outer, parts, inner]. */
export function foldEach(
  first: i32,
  end: i32,
  expression: Expression,
  op: Opcode,
  format: Format,
  length: i32,
  output: usize,
  partLength: i32,
  inner: i32,
): void {
  const parts = (length - 1) / partLength + 1;
  const strips = (inner - 1) / BLOCK + 1;
  const together = max(1, min(BLOCK / inner, partLength));
  begin(expression, together * inner);
  for (let unit = first; unit < end; unit++) {
    const part = unit / strips;
    const column = (unit % strips) * BLOCK;
    const width = min(BLOCK, inner - column);
    const from = (part / parts) * length + (part % parts) * partLength;
    const to = min(from + partLength, (part / parts + 1) * length);
    const results = elementAt(output, part * inner + column, format);
    for (let row = from; row < to; row += together) {
      const count = min(together, to - row) * width;
      const values = evaluate(expression, row * inner + column, count);
      for (let i = 0; i < width; i++) {
        let folded = readOne(values, i, format);
        for (let next = i + width; next < count; next += width)
          folded = computeOne(op, format, folded, readOne(values, next, format));
        writeOne(
          results,
          i,
          format,
          row == from ? folded : computeOne(op, format, readOne(results, i, format), folded),
        );
      }
    }
  }
}

/** A unit is up to a block of columns. */
export function scanEach(
  first: i32,
  end: i32,
  a: usize,
  b: usize,
  output: usize,
  length: i32,
  inner: i32,
  op: Scan,
  format: Format,
  isReversed: bool,
): void {
  const strips = (inner - 1) / BLOCK + 1;
  for (let unit = first; unit < end; unit++) {
    const column = (unit % strips) * BLOCK;
    for (let step = 0; step < length; step++) {
      const start = ((unit / strips) * length + (isReversed ? length - 1 - step : step)) * inner + column;
      for (let i = start; i < start + min(BLOCK, inner - column); i++) {
        let value = readOne(b, i, format);
        if (step > 0) {
          let before = readOne(output, isReversed ? i + inner : i - inner, format);
          // A zero stays a zero beside an infinite factor.
          if (op == Scan.Recurrence && !computeOne(Opcode.Equal, format, before, 0))
            before = computeOne(Opcode.Mul, format, before, readOne(a, i, format));
          value = computeOne(op == Scan.CumProd ? Opcode.Mul : Opcode.Add, format, before, value);
        }
        writeOne(output, i, format, value);
      }
    }
  }
}

/** A unit is one of [batches, outer]. */
export function scatterAddEach(
  first: i32,
  end: i32,
  updates: usize,
  indices: usize,
  output: usize,
  outer: i32,
  length: i32,
  inner: i32,
  count: i32,
  format: Format,
): void {
  for (let slab = first; slab < end; slab++) {
    fill(
      elementAt(output, slab * length * inner, format),
      allInts(0),
      (length * inner) << (<i32>shiftOf(format) - 2),
    );
    for (let i = 0; i < count; i++) {
      const row = load<i32>(at(indices, (slab / outer) * count + i));
      if (<u32>row >= <u32>length) continue;
      const sums = elementAt(output, (slab * length + row) * inner, format);
      const from = elementAt(updates, (slab * count + i) * inner, format);
      for (let k = 0; k < inner; k++)
        writeOne(
          sums,
          k,
          format,
          computeOne(Opcode.Add, format, readOne(sums, k, format), readOne(from, k, format)),
        );
    }
  }
}
