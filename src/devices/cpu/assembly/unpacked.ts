// A shallow product, whose sums are short, spends much of its time packing the left tile and copying the result.
// This reads the left rows where they lie, and writes each block of sums straight to its place.

import { bounded, Finish } from './finish';
import { LayoutStruct } from './layout';
import { columnTable, panelOf, rowTable, tallRowsOf } from './tiles';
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
  depth: LayoutStruct,
  result: usize,
  rows: i32,
  firstColumn: i32,
  columns: i32,
  finish: Finish,
): void {
  let row = 0;
  for (const tallRows = tallRowsOf(rows); row < tallRows; row += 6)
    inline.always(multiplyRows(left, depth, result, row, rows, firstColumn, columns, finish, true));
  for (; row < rows; row += 4)
    inline.always(multiplyRows(left, depth, result, row, rows, firstColumn, columns, finish, false));
}

/** Four rows from `row` on, or six. It is inlined, so that `isTall` is a constant. */
function multiplyRows(
  left: usize,
  depth: LayoutStruct,
  result: usize,
  row: i32,
  rows: i32,
  firstColumn: i32,
  columns: i32,
  finish: Finish,
  isTall: bool,
): void {
  const runBytes = at(0, depth.length);
  const gap = at(0, depth.rowStep) - runBytes;
  const row0 = listed(left, rowTable(), row, rows);
  const row1 = listed(left, rowTable(), row + 1, rows);
  const row2 = listed(left, rowTable(), row + 2, rows);
  const row3 = listed(left, rowTable(), row + 3, rows);
  const row4 = isTall ? listed(left, rowTable(), row + 4, rows) : 0;
  const row5 = isTall ? listed(left, rowTable(), row + 5, rows) : 0;
  for (let column = 0; column < columns; column += 8) {
    let low0 = all(0), low1 = low0, low2 = low0, low3 = low0, low4 = low0, low5 = low0; // prettier-ignore
    let high0 = low0, high1 = low0, high2 = low0, high3 = low0, high4 = low0, high5 = low0; // prettier-ignore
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
        if (isTall) {
          factor = v128.load32_splat(row4 + offset);
          low4 = mulAdd(factor, low, low4);
          high4 = mulAdd(factor, high, high4);
          factor = v128.load32_splat(row5 + offset);
          low5 = mulAdd(factor, low, low5);
          high5 = mulAdd(factor, high, high5);
        }
        right += 32;
      } while ((offset += 4) != end);
      offset += gap;
    } while (--runs);

    const channel = firstColumn + column;
    const count = columns - column;
    inline.always(storeRow(listed(result, columnTable(), row, rows), channel, count, low0, high0, finish));
    inline.always(
      storeRow(listed(result, columnTable(), row + 1, rows), channel, count, low1, high1, finish),
    );
    inline.always(
      storeRow(listed(result, columnTable(), row + 2, rows), channel, count, low2, high2, finish),
    );
    inline.always(
      storeRow(listed(result, columnTable(), row + 3, rows), channel, count, low3, high3, finish),
    );
    if (!isTall) continue;
    inline.always(
      storeRow(listed(result, columnTable(), row + 4, rows), channel, count, low4, high4, finish),
    );
    inline.always(
      storeRow(listed(result, columnTable(), row + 5, rows), channel, count, low5, high5, finish),
    );
  }
}

function storeRow(row: usize, channel: i32, count: i32, low: v128, high: v128, finish: Finish): void {
  const to = at(row, channel);
  if (finish.scales) {
    low = mul(low, v128.load(at(finish.scales, channel)));
    high = mul(high, v128.load(at(finish.scales, channel), 16));
  }
  if (finish.shifts) {
    low = add(low, v128.load(at(finish.shifts, channel)));
    high = add(high, v128.load(at(finish.shifts, channel), 16));
  }
  low = bounded(low, all(finish.low), all(finish.high));
  high = bounded(high, all(finish.low), all(finish.high));
  if (count >= 8) {
    v128.store(to, low);
    v128.store(to, high, 16);
    return;
  }
  inline.always(storeSome(to, count, low));
  if (count > 4) inline.always(storeSome(to + 16, count - 4, high));
}
