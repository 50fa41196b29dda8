// Attention, a tile of scores at a time, with a running softmax (Milakov and Gimelshein, 2018).
// A head counts across the batch. A query that sees no key gives zeros.

import { divide, dot, fill, scale } from './arrays';
import { addWeighted, multiplyRows } from './attention-products';
import { ATTENDING_QUERIES as QUERIES, Format, Mask, TILE, TILES_PER_CARRY } from './codes';
import { carryOver, clearDoubles, doubleAt, takeBack } from './doubles';
import { decay } from './exponential';
import { elementAt } from './formats';
import { exponentiate, largestOf } from './rows';
import { resultTile, ROW_BYTES, totalsTile } from './tiles';
import { all, at, mul, sub } from './vector';

/** With so many, two tiles of scores and one of products fit in the room for a result. */
const KEYS = TILE / 2;
const KEYS_PER_CARRY = TILES_PER_CARRY * KEYS;

@unmanaged
class Attention {
  q: usize;
  k: usize;
  v: usize;
  result: usize;
  /** Each query's largest score and softmax sum. */
  sums: usize;
  lengths: usize;
  batchHeads: i32;
  /** How many query heads share a key head. */
  group: i32;
  queries: i32;
  keys: i32;
  depth: i32;
  valueDepth: i32;
  scale: f32;
  isCausal: i32;
  window: i32;
  /** Of the keys and of the values. The backward pass takes only float32. */
  keyFormat: Format;
  valueFormat: Format;
  maskKind: Mask;
  mask: usize;
  maskBatch: i32;
  maskHead: i32;
  maskQuery: i32;
  maskKey: i32;
}

/** One past the last key that a query may see. A causal mask aligns with the last valid key. */
function keyEnd(job: Attention, head: i32, query: i32): i32 {
  const valid = job.lengths ? load<i32>(at(job.lengths, head / job.batchHeads)) : job.keys;
  return job.isCausal ? valid - (job.queries - 1 - query) : valid;
}

function keyStart(job: Attention, head: i32, query: i32): i32 {
  return max(0, keyEnd(job, head, query) - job.window);
}

/** Scales and masks the products of one query with `count` keys. */
function finishScores(job: Attention, scores: usize, head: i32, query: i32, key: i32, count: i32): void {
  const seen = max(0, min(keyEnd(job, head, query) - key, count));
  scale(scores, all(job.scale), seen);
  fill(at(scores, seen), all(-Infinity), count - seen);
  const passed = max(0, min(keyStart(job, head, query) - key, seen));
  fill(scores, all(-Infinity), passed);
  if (job.maskKind == Mask.none) return;
  const headAt = (head / job.batchHeads) * job.maskBatch + (head % job.batchHeads) * job.maskHead;
  const first = headAt + query * job.maskQuery + key * job.maskKey;
  for (let i = passed; i < seen; i++) {
    const place = first + i * job.maskKey;
    const score = load<f32>(at(scores, i));
    if (job.maskKind == Mask.float32) store<f32>(at(scores, i), score + load<f32>(at(job.mask, place)));
    else store<f32>(at(scores, i), select<f32>(score, -Infinity, load<u8>(job.mask + place)));
  }
}

/** A unit is QUERIES queries of one head, or all the queries of `heads` heads that share their keys. */
export function attend(first: i32, end: i32, job: Attention, heads: i32): void {
  const blocks = (job.queries - 1) / QUERIES + 1;
  const width = job.valueDepth;
  const scores = resultTile();
  for (let unit = first; unit < end; unit++) {
    const head = (unit / blocks) * heads;
    const query = (unit % blocks) * QUERIES;
    const queries = min(QUERIES, job.queries - query);
    const rows = heads * queries;
    const row = head * job.queries + query;
    const result = at(job.result, row * width);
    const sums = at(job.sums, 2 * row);
    fill(result, all(0), rows * width);
    fill(sums, f32x4(-f32.MAX_VALUE, 0, -f32.MAX_VALUE, 0), 2 * rows);

    const start = keyStart(job, head, query);
    const keys = keyEnd(job, head, query + queries - 1);
    const isLong = keys - start > KEYS_PER_CARRY;
    if (isLong) clearDoubles(totalsTile(), rows * (width + 2));
    for (let key = start; key < keys; key += KEYS) {
      if (key > start && (key - start) % KEYS_PER_CARRY == 0)
        carryQueries(result, sums, rows, width, key - start == KEYS_PER_CARRY);
      const count = min(KEYS, keys - key);
      const keyRow = (head / job.group) * job.keys + key;
      const k = elementAt(job.k, keyRow * job.depth, job.keyFormat);
      multiplyRows(scores, at(job.q, row * job.depth), rows, k, count, job.depth, job.keyFormat);
      for (let i = 0; i < rows; i++) {
        const own = scores + i * ROW_BYTES;
        const state = at(sums, 2 * i);
        finishScores(job, own, head + i / queries, query + (i % queries), key, count);
        const largest = max(load<f32>(state), largestOf(own, count));
        const shrink = decay(all(load<f32>(state) - largest));
        store<f32>(state, largest);
        store<f32>(
          state,
          load<f32>(state, 4) * f32x4.extract_lane(shrink, 0) + exponentiate(own, own, count, largest),
          4,
        );
        scale(at(result, i * width), shrink, width);
      }
      const v = elementAt(job.v, keyRow * width, job.valueFormat);
      addWeighted(result, rows, scores, false, v, count, width, job.valueFormat);
    }
    if (isLong) carryQueries(result, sums, rows, width, false);
    for (let i = 0; i < rows; i++) {
      if (isLong) {
        takeBack(at(result, i * width), totalsOf(i, width), width);
        takeBack(at(sums, 2 * i + 1), doubleAt(totalsOf(i, width), width), 1);
      }
      divide(at(result, i * width), all(softmaxSum(at(sums, 2 * i))), width);
    }
  }
}

/** The doubles of one query: its result, its softmax sum, and the largest score that those are scaled by. */
function totalsOf(query: i32, width: i32): usize {
  return doubleAt(totalsTile(), query * (width + 2));
}

/** Carries the running sums of each query over to its doubles, which first shrink if its largest score has grown. */
function carryQueries(result: usize, sums: usize, rows: i32, width: i32, isFirst: bool): void {
  for (let i = 0; i < rows; i++) {
    const totals = totalsOf(i, width);
    const largest = load<f32>(at(sums, 2 * i));
    const before = doubleAt(totals, width + 1);
    const shrink = f32x4.extract_lane(decay(all(load<f32>(before) - largest)), 0);
    for (let each = totals; !isFirst && each < before; each += 8) store<f64>(each, load<f64>(each) * shrink);
    store<f32>(before, largest);
    carryOver(totals, at(result, i * width), width);
    carryOver(doubleAt(totals, width), at(sums, 2 * i + 1), 1);
  }
}

function softmaxSum(state: usize): f32 {
  return max<f32>(load<f32>(state, 4), 1);
}

/**
 * A unit is a key head with its query heads, so that no two threads add to one gradient. Where the queries are many,
 * `keyTotals` has a double for each element of `dk` and `dv`, head by head.
 */
export function attendBackward(
  first: i32,
  end: i32,
  job: Attention,
  dy: usize,
  dq: usize,
  dk: usize,
  dv: usize,
  keyTotals: usize,
): void {
  const dkSize = job.keys * job.depth;
  const dvSize = job.keys * job.valueDepth;
  for (let unit = first; unit < end; unit++) {
    const ownDk = at(dk, unit * dkSize);
    const ownDv = at(dv, unit * dvSize);
    const dkTotals = doubleAt(keyTotals, unit * (dkSize + dvSize));
    const dvTotals = doubleAt(dkTotals, dkSize);
    fill(ownDk, all(0), dkSize);
    fill(ownDv, all(0), dvSize);
    if (keyTotals) clearDoubles(dkTotals, dkSize + dvSize);
    for (let head = unit * job.group, tiles = 1; head < (unit + 1) * job.group; head++) {
      for (let query = 0; query < job.queries; query += QUERIES, tiles++) {
        addGradients(job, head, query, dy, dq, dk, dv);
        if (!keyTotals || tiles % TILES_PER_CARRY != 0) continue;
        carryOver(dkTotals, ownDk, dkSize);
        carryOver(dvTotals, ownDv, dvSize);
      }
    }
    if (!keyTotals) continue;
    takeBack(ownDk, dkTotals, dkSize);
    takeBack(ownDv, dvTotals, dvSize);
  }
}

/** Writes the gradient of QUERIES queries, and adds their share to those of the keys and values. */
function addGradients(
  job: Attention,
  head: i32,
  query: i32,
  dy: usize,
  dq: usize,
  dk: usize,
  dv: usize,
): void {
  const depth = job.depth;
  const width = job.valueDepth;
  const weights = resultTile();
  const slopes = weights + QUERIES * ROW_BYTES;
  const rows = min(QUERIES, job.queries - query);
  const row = head * job.queries + query;
  const q = at(job.q, row * depth);
  const ownDy = at(dy, row * width);
  const ownDq = at(dq, row * depth);
  const keys = keyEnd(job, head, query + rows - 1);
  const start = keyStart(job, head, query);
  const isLong = keys - start > KEYS_PER_CARRY;
  fill(ownDq, all(0), rows * depth);
  if (isLong) clearDoubles(totalsTile(), rows * depth);
  for (let key = start; key < keys; key += KEYS) {
    if (key > start && (key - start) % KEYS_PER_CARRY == 0) carryOver(totalsTile(), ownDq, rows * depth);
    const count = min(KEYS, keys - key);
    const keyRow = (head / job.group) * job.keys + key;
    const k = at(job.k, keyRow * depth);
    multiplyRows(weights, q, rows, k, count, depth);
    multiplyRows(slopes, ownDy, rows, at(job.v, keyRow * width), count, width);
    for (let i = 0; i < rows; i++) {
      finishScores(job, weights + i * ROW_BYTES, head, query + i, key, count);
      const meanSlope = dot(at(job.result, (row + i) * width), at(ownDy, i * width), width);
      weigh(
        job,
        weights + i * ROW_BYTES,
        slopes + i * ROW_BYTES,
        count,
        at(job.sums, 2 * (row + i)),
        meanSlope,
      );
    }
    addWeighted(at(dv, keyRow * width), count, weights, true, ownDy, rows, width);
    addWeighted(at(dk, keyRow * depth), count, slopes, true, q, rows, depth);
    addWeighted(ownDq, rows, slopes, false, k, count, depth);
  }
  if (isLong) takeBack(ownDq, totalsTile(), rows * depth);
}

/** Turns one query's scores into its weights, and the slopes of those into the slopes of its products with the keys. */
function weigh(job: Attention, scores: usize, slopes: usize, count: i32, state: usize, meanSlope: f32): void {
  const largest = v128.load32_splat(state);
  const inverse = all(1 / softmaxSum(state));
  for (let i = 0; i < count; i += 4) {
    const weights = mul(decay(sub(v128.load(at(scores, i)), largest)), inverse);
    v128.store(at(scores, i), weights);
    v128.store(
      at(slopes, i),
      mul(mul(weights, sub(v128.load(at(slopes, i)), all(meanSlope))), all(job.scale)),
    );
  }
}
