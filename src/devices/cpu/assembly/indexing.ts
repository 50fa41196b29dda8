// Kernels that follow indices. They see the indexed array as [batches, outer, length, inner], and the indices as
// [batches, count].

import { addScaled, copy, fill } from './arrays';
import { reportFailure } from './thread';
import { all, allInts, at, storeSome } from './vector';

/** A unit is an index. A bad one is also held within its range, so that no later kernel reaches other memory. */
export function checkRange(first: i32, end: i32, indices: usize, output: usize, bound: i32): void {
  for (let i = first; i < end; i++) {
    const index = load<i32>(at(indices, i));
    if (<u32>index >= <u32>bound) reportFailure(index);
    store<i32>(at(output, i), max(0, min(index, bound - 1)));
  }
}

/** A unit is a value. */
export function checkFinite(first: i32, end: i32, source: usize, output: usize): void {
  copy(at(output, first), at(source, first), end - first);
  for (let i = first; i < end; i += 4) {
    const bad = i32x4.bitmask(v128.not(f32x4.lt(f32x4.abs(v128.load(at(source, i))), all(Infinity))));
    if (bad && i + ctz(bad) < end) return reportFailure(load<i32>(at(source, i + ctz(bad))));
  }
}

/** The indices have been checked. A unit is one run of `inner` elements of the output. */
export function gather(
  first: i32,
  end: i32,
  source: usize,
  indices: usize,
  output: usize,
  outer: i32,
  length: i32,
  inner: i32,
  count: i32,
): void {
  for (let unit = first; unit < end;) {
    const slab = unit / count;
    const from = at(source, slab * length * inner);
    const own = at(indices, (slab / outer - slab) * count);
    for (const last = min(end, (slab + 1) * count); unit < last; unit++) {
      const row = load<i32>(at(own, unit));
      if (inner == 1) store<i32>(at(output, unit), load<i32>(at(from, row)));
      else copy(at(output, unit * inner), at(from, row * inner), inner);
    }
  }
}

/** Adds in the order of the indices, so every run gives the same bits. A unit is one of [batches, outer]. */
export function scatterAdd(
  first: i32,
  end: i32,
  updates: usize,
  indices: usize,
  output: usize,
  outer: i32,
  length: i32,
  inner: i32,
  count: i32,
  isFloat: bool,
): void {
  for (let slab = first; slab < end; slab++) {
    const sums = at(output, slab * length * inner);
    fill(sums, allInts(0), length * inner);
    for (let i = 0; i < count; i++) {
      const row = load<i32>(at(indices, (slab / outer) * count + i));
      if (<u32>row >= <u32>length) continue;
      const to = at(sums, row * inner);
      const from = at(updates, (slab * count + i) * inner);
      if (isFloat) addScaled(to, from, all(1), inner);
      else addInts(to, from, inner);
    }
  }
}

function addInts(to: usize, from: usize, count: i32): void {
  for (; count > 0; count -= 4, to += 16, from += 16)
    storeSome(to, count, i32x4.add(v128.load(to), v128.load(from)));
}
