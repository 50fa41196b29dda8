// A stable sort along rows. An entry is a key above its index, so no two are equal.

import { at, orderKeys } from './vector';

/** Up to this many entries are sorted by insertion. */
const SHORT_RUN = 16;

/** To find at most this many, it is quicker to keep only the best so far. */
const FEW = 64;

function entryAt(entries: usize, index: i32): usize {
  return entries + ((<usize>index) << 3);
}

/** Puts an entry among the `count` sorted ones. */
function insert(entries: usize, count: i32, entry: i64): void {
  let place = entryAt(entries, count);
  for (; place > entries && load<i64>(place - 8) > entry; place -= 8) store<i64>(place, load<i64>(place - 8));
  store<i64>(place, entry);
}

function merge(to: usize, left: usize, middle: usize, end: usize): void {
  let right = middle;
  for (; left < middle && right < end; to += 8) {
    const a = load<i64>(left);
    const b = load<i64>(right);
    store<i64>(to, min(a, b));
    left += (<usize>(a < b)) << 3;
    right += (<usize>(a > b)) << 3;
  }
  for (; left < middle; to += 8, left += 8) store<i64>(to, load<i64>(left));
  for (; right < end; to += 8, right += 8) store<i64>(to, load<i64>(right));
}

/** A unit is a row. `entries` and `spare` each have eight bytes for every element. */
export function argSort(
  first: i32,
  end: i32,
  source: usize,
  output: usize,
  entries: usize,
  spare: usize,
  length: i32,
  count: i32,
  isFloat: bool,
  isDescending: bool,
): void {
  for (let row = first; row < end; row++) {
    let sorted = entryAt(entries, row * length);
    let other = entryAt(spare, row * length);
    for (let i = 0; i < length; i++) {
      const key = i32x4.extract_lane(orderKeys(v128.load32_zero(at(source, row * length + i)), isFloat), 0);
      const entry = ((<i64>(isDescending ? ~key : key)) << 32) | i;
      if (count > FEW) insert(entryAt(sorted, i & -SHORT_RUN), i & (SHORT_RUN - 1), entry);
      else if (i < count) insert(sorted, i, entry);
      else if (entry < load<i64>(entryAt(sorted, count - 1))) insert(sorted, count - 1, entry);
    }
    for (let run = SHORT_RUN; count > FEW && run < length; run *= 2) {
      for (let start = 0; start < length; start += 2 * run) {
        const middle = entryAt(sorted, min(start + run, length));
        merge(
          entryAt(other, start),
          entryAt(sorted, start),
          middle,
          entryAt(sorted, min(start + 2 * run, length)),
        );
      }
      const merged = other;
      other = sorted;
      sorted = merged;
    }
    for (let i = 0; i < count; i++) store<i32>(at(output, row * count + i), load<i32>(entryAt(sorted, i)));
  }
}
