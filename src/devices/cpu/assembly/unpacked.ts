// A shallow product, whose sums are short, spends much of its time packing the left tile and copying the result.
// This reads the left rows where they lie, and writes each block of sums straight to its place.

import { bounded, Finish } from './finish';
import { Layout } from './layout';
import { columnTable, panelOf, rowTable } from './tiles';
import { add, all, at, mul, mulAdd, storeSome } from './vector';

function listed(array: usize, table: usize, index: i32, count: i32): usize {
  return at(array, load<i32>(at(table, min(index, count - 1))));
}

/**
 * The row table lists the left rows, and the column table those of the result. Each left row is `depth.rows` runs of
 * neighbours. A row past the last repeats it.
 */
export function multiplyUnpacked(
  left: usize,
  depth: Layout,
  result: usize,
  rows: i32,
  firstColumn: i32,
  columns: i32,
  finish: Finish,
): void {
  const runBytes = at(0, depth.length);
  const gap = at(0, depth.rowStep) - runBytes;
  for (let row = 0; row < rows; row += 4) {
    const row0 = listed(left, rowTable(), row, rows);
    const row1 = listed(left, rowTable(), row + 1, rows);
    const row2 = listed(left, rowTable(), row + 2, rows);
    const row3 = listed(left, rowTable(), row + 3, rows);
    for (let column = 0; column < columns; column += 8) {
      let low0 = all(0), low1 = low0, low2 = low0, low3 = low0; // prettier-ignore
      let high0 = low0, high1 = low0, high2 = low0, high3 = low0; // prettier-ignore
      let right = panelOf(column);
      let offset: usize = 0;
      let runs = depth.rows;
      do {
        const end = offset + runBytes;
        do {
          const low = v128.load(right);
          const high = v128.load(right, 16);
          let factor = v128.load32_splat(row0 + offset);
          low0 = mulAdd(factor, low, low0);
          high0 = mulAdd(factor, high, high0);
          factor = v128.load32_splat(row1 + offset);
          low1 = mulAdd(factor, low, low1);
          high1 = mulAdd(factor, high, high1);
          factor = v128.load32_splat(row2 + offset);
          low2 = mulAdd(factor, low, low2);
          high2 = mulAdd(factor, high, high2);
          factor = v128.load32_splat(row3 + offset);
          low3 = mulAdd(factor, low, low3);
          high3 = mulAdd(factor, high, high3);
          right += 32;
        } while ((offset += 4) != end);
        offset += gap;
      } while (--runs);

      const channel = firstColumn + column;
      if (finish.scales) {
        const low = v128.load(at(finish.scales, channel));
        const high = v128.load(at(finish.scales, channel), 16);
        low0 = mul(low0, low);
        low1 = mul(low1, low);
        low2 = mul(low2, low);
        low3 = mul(low3, low);
        high0 = mul(high0, high);
        high1 = mul(high1, high);
        high2 = mul(high2, high);
        high3 = mul(high3, high);
      }
      if (finish.shifts) {
        const low = v128.load(at(finish.shifts, channel));
        const high = v128.load(at(finish.shifts, channel), 16);
        low0 = add(low0, low);
        low1 = add(low1, low);
        low2 = add(low2, low);
        low3 = add(low3, low);
        high0 = add(high0, high);
        high1 = add(high1, high);
        high2 = add(high2, high);
        high3 = add(high3, high);
      }
      const corner = at(result, channel);
      const count = columns - column;
      const least = all(finish.low);
      const most = all(finish.high);
      inline.always(storeRow(listed(corner, columnTable(), row, rows), count, low0, high0, least, most));
      inline.always(storeRow(listed(corner, columnTable(), row + 1, rows), count, low1, high1, least, most));
      inline.always(storeRow(listed(corner, columnTable(), row + 2, rows), count, low2, high2, least, most));
      inline.always(storeRow(listed(corner, columnTable(), row + 3, rows), count, low3, high3, least, most));
    }
  }
}

function storeRow(to: usize, count: i32, low: v128, high: v128, least: v128, most: v128): void {
  if (count >= 8) {
    v128.store(to, bounded(low, least, most));
    v128.store(to, bounded(high, least, most), 16);
    return;
  }
  inline.always(storeSome(to, count, bounded(low, least, most)));
  if (count > 4) inline.always(storeSome(to + 16, count - 4, bounded(high, least, most)));
}
