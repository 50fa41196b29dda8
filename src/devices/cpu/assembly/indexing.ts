// Kernels that follow indices. They see the indexed array as [batches, outer, length, inner], and the indices as
// [batches, count].

import { addScaled, copy, fill } from './arrays';
import { LONGEST_SERIAL_RUN } from './codes';
import { addToDoubles, clearDoubles, doubleAt, roundDoubles } from './doubles';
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

/** The indices have been checked. A unit is one slice of the output, of `bytes` bytes. */
export function gather(
  first: i32,
  end: i32,
  source: usize,
  indices: usize,
  output: usize,
  outer: i32,
  length: i32,
  bytes: usize,
  count: i32,
): void {
  for (let unit = first; unit < end;) {
    const slab = unit / count;
    const from = source + bytes * slab * length;
    const own = at(indices, (slab / outer - slab) * count);
    for (const last = min(end, (slab + 1) * count); unit < last; unit++) {
      const slice = from + bytes * load<i32>(at(own, unit));
      const to = output + bytes * unit;
      if (bytes == 4) store<i32>(to, load<i32>(slice));
      else copy(to, slice, <i32>(bytes >> 2));
      for (let i = bytes & ~3; i < bytes; i++) store<u8>(to + i, load<u8>(slice + i));
    }
  }
}

/**
 * Finds the rows with too many updates for a float sum. It gives each row its place among those, or -1.
 * A unit is a batch.
 */
export function findCrowdedRows(
  first: i32,
  end: i32,
  indices: usize,
  places: usize,
  length: i32,
  count: i32,
): void {
  for (let batch = first; batch < end; batch++) {
    const own = at(places, batch * length);
    fill(own, allInts(0), length);
    for (let i = 0; i < count; i++) {
      const row = load<i32>(at(indices, batch * count + i));
      if (<u32>row < <u32>length) store<i32>(at(own, row), load<i32>(at(own, row)) + 1);
    }
    for (let row = 0, crowded = 0; row < length; row++)
      store<i32>(at(own, row), load<i32>(at(own, row)) > LONGEST_SERIAL_RUN ? crowded++ : -1);
  }
}

/**
 * Adds in the order of the indices, so every run gives the same bits. A unit is one of [batches, outer].
 * With the `places` of `findCrowdedRows`, those rows are added up in `totals`.
 */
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
  places: usize,
  totals: usize,
): void {
  const totalCount = (count / LONGEST_SERIAL_RUN) * inner;
  for (let slab = first; slab < end; slab++) {
    const sums = at(output, slab * length * inner);
    const ownIndices = at(indices, (slab / outer) * count);
    const ownPlaces = at(places, (slab / outer) * length);
    const ownTotals = doubleAt(totals, slab * totalCount);
    fill(sums, allInts(0), length * inner);
    if (places) clearDoubles(ownTotals, totalCount);
    for (let i = 0; i < count; i++) {
      const row = load<i32>(at(ownIndices, i));
      if (<u32>row >= <u32>length) continue;
      const place = places ? load<i32>(at(ownPlaces, row)) : -1;
      const to = at(sums, row * inner);
      const from = at(updates, (slab * count + i) * inner);
      if (place >= 0) addToDoubles(doubleAt(ownTotals, place * inner), from, 1, inner);
      else if (!isFloat) addInts(to, from, inner);
      else if (inner == 1) store<f32>(to, load<f32>(to) + load<f32>(from));
      else addScaled(to, from, all(1), inner);
    }
    for (let row = 0; places && row < length; row++) {
      const place = load<i32>(at(ownPlaces, row));
      if (place >= 0) roundDoubles(0, inner, at(sums, row * inner), doubleAt(ownTotals, place * inner));
    }
  }
}

function addInts(to: usize, from: usize, count: i32): void {
  for (; count > 0; count -= 4, to += 16, from += 16)
    storeSome(to, count, i32x4.add(v128.load(to), v128.load(from)));
}
