// Walks the positions of a strided layout, a run along its innermost axis at a time.

import { copy } from './arrays';
import { Opcode } from './codes';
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
function loadRun(to: usize, from: usize, step: i32, count: i32): void {
  const end = at(to, count);
  if (step == 1) for (; to < end; to += 16, from += 16) v128.store(to, v128.load(from));
  else if (step == 0) for (const value = v128.load32_splat(from); to < end; to += 16) v128.store(to, value);
  else copyStrided(to, 1, from, step, count);
}

/** For `count` elements from the row-major index `start`: loads them into `block`, stores them, or lists their positions. */
export function walk(
  action: Opcode,
  layout: LayoutStruct,
  array: usize,
  block: usize,
  start: i32,
  count: i32,
): void {
  const length = layout.length;
  const step = layout.step;
  let column = start % length;
  let row = (start / length) % layout.rows;
  let position = positionOf(layout, start);
  for (;;) {
    const run = min(count, length - column);
    if (action == Opcode.Load) loadRun(block, at(array, position), step, run);
    else if (action == Opcode.Position) countFrom(block, position, step, run);
    else if (step == 1) copy(at(array, position), block, run);
    else copyStrided(at(array, position), step, block, 1, run);
    if ((count -= run) == 0) return;
    start += run;
    block = at(block, run);
    if (++row == layout.rows) row = 0;
    position = row == 0 ? positionOf(layout, start) : position + layout.rowStep - column * step;
    column = 0;
  }
}
