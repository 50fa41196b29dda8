// Walks the positions of a strided layout, a run along its innermost axis at a time.

import { copy } from './arrays';
import { Format, Opcode } from './codes';
import { elementAt, isNarrowFormat, isWideFormat, registerAt } from './formats';
import { loadNarrow, storeNarrow } from './narrow';
import { allInts, at, lanes } from './vector';

/** Each axis is a size and a stride. They come innermost first, and there are at least two. */
@unmanaged
export class LayoutStruct {
  offset: i32;
  length: i32;
  step: i32;
  rows: i32;
  rowStep: i32;
}

export function positionOf(layout: LayoutStruct, index: i32): i32 {
  let position = layout.offset;
  for (let axis = changetype<usize>(layout) + offsetof<LayoutStruct>('length'); index > 0; axis += 8) {
    const size = load<i32>(axis);
    const outer = index / size;
    position += (index - outer * size) * load<i32>(axis, 4);
    index = outer;
  }
  return position;
}

/** Writes whole vectors. */
export function countFrom(to: usize, first: i32, step: i32, count: i32): void {
  let values = i32x4.add(allInts(first), i32x4.mul(lanes(), allInts(step)));
  for (const end = at(to, count); to < end; to += 16) {
    v128.store(to, values);
    values = i32x4.add(values, allInts(4 * step));
  }
}

export function copyStrided(to: usize, toStep: i32, from: usize, fromStep: i32, count: i32): void {
  for (; count > 0; count--, to = at(to, toStep), from = at(from, fromStep)) store<i32>(to, load<i32>(from));
}

/** Writes whole vectors. */
function loadRun(format: Format, to: usize, from: usize, step: i32, count: i32): void {
  const end = at(to, count);
  if (isNarrowFormat(format)) loadNarrow(format, to, from, step, count);
  else if (isWideFormat(format)) copyWide(to, 1, from, step, count);
  else if (step == 1) for (; to < end; to += 16, from += 16) v128.store(to, v128.load(from));
  else if (step == 0) for (const value = v128.load32_splat(from); to < end; to += 16) v128.store(to, value);
  else copyStrided(to, 1, from, step, count);
}

function copyWide(to: usize, toStep: i32, from: usize, fromStep: i32, count: i32): void {
  if (toStep == 1 && fromStep == 1) return copy(to, from, 2 * count);
  for (; count > 0; count--, to = at(to, 2 * toStep), from = at(from, 2 * fromStep))
    store<i64>(to, load<i64>(from));
}

/** Stores a run of a register's values `step` apart. */
export function storeRun(format: Format, to: usize, step: i32, from: usize, count: i32): void {
  if (isNarrowFormat(format)) storeNarrow(format, to, step, from, count);
  else if (isWideFormat(format)) copyWide(to, step, from, 1, count);
  else if (step == 1) copy(to, from, count);
  else copyStrided(to, step, from, 1, count);
}

/** For `count` elements from the row-major index `start`: loads them into `block`, stores them, or lists their positions. */
export function walk(
  action: Opcode,
  layout: LayoutStruct,
  array: usize,
  block: usize,
  start: i32,
  count: i32,
  format: Format = Format.int32,
): void {
  const length = layout.length;
  const step = layout.step;
  let column = start % length;
  let row = (start / length) % layout.rows;
  let position = positionOf(layout, start);
  for (;;) {
    const run = min(count, length - column);
    if (action == Opcode.Load) loadRun(format, block, elementAt(array, position, format), step, run);
    else if (action == Opcode.Position) countFrom(block, position, step, run);
    else storeRun(format, elementAt(array, position, format), step, block, run);
    if ((count -= run) == 0) return;
    start += run;
    block = registerAt(block, run, format);
    if (++row == layout.rows) row = 0;
    position = row == 0 ? positionOf(layout, start) : position + layout.rowStep - column * step;
    column = 0;
  }
}
