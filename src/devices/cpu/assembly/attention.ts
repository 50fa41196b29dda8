// Attention, a tile of scores at a time, with a running softmax (Milakov and Gimelshein, 2018).
// A head counts across the batch. A query that sees no key gives zeros.

import { addScaled, dot, fill, scale } from './arrays';
import { ATTENDING_QUERIES as QUERIES, Mask, TILE } from './codes';
import { decay } from './exponential';
import { countFrom } from './layout';
import { exponentiate, largestOf } from './rows';
import { columnTable, multiplyTiles, packLeft, packRight, resultTile, ROW_BYTES, rowTable } from './tiles';
import { all, at, mul, sub } from './vector';

/** With so many, two tiles of scores and one of products fit in the room for a result. */
const KEYS = TILE / 2;
const ROW = <i32>(ROW_BYTES / 4);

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

function useLeft(array: usize, rows: i32, rowStep: i32, depth: i32, depthStep: i32): void {
  countFrom(rowTable(), 0, rowStep, rows);
  countFrom(columnTable(), 0, depthStep, depth);
  packLeft(array, rows, depth);
}

function useRight(array: usize, depth: i32, depthStep: i32, columns: i32, columnStep: i32): void {
  countFrom(rowTable(), 0, depthStep, depth);
  countFrom(columnTable(), 0, columnStep, columns);
  packRight(array, depth, columns);
}

/** to = a bᵀ, where the rows of both have `depth` elements. */
function multiplyRows(to: usize, a: usize, rows: i32, b: usize, columns: i32, depth: i32): void {
  useLeft(a, rows, depth, depth, 1);
  useRight(b, depth, 1, columns, depth);
  multiplyTiles(rows, depth, columns, to, false);
}

/** to += weights b, for a tile of weights or its transpose. The rows of `to` and `b` have `width` elements. */
function addWeighted(
  to: usize,
  rows: i32,
  weights: usize,
  isTransposed: bool,
  b: usize,
  count: i32,
  width: i32,
): void {
  const products = resultTile() + 2 * QUERIES * ROW_BYTES;
  useLeft(weights, rows, isTransposed ? 1 : ROW, count, isTransposed ? ROW : 1);
  useRight(b, count, width, width, 1);
  multiplyTiles(rows, count, width, products, false);
  for (let i = 0; i < rows; i++) addScaled(at(to, i * width), products + i * ROW_BYTES, all(1), width);
}

/** Scales and masks the products of one query with `count` keys. */
function finishScores(job: Attention, scores: usize, head: i32, query: i32, key: i32, count: i32): void {
  const seen = max(0, min(keyEnd(job, head, query) - key, count));
  scale(scores, all(job.scale), seen);
  fill(at(scores, seen), all(-Infinity), count - seen);
  if (job.maskKind == Mask.none) return;
  const headAt = (head / job.batchHeads) * job.maskBatch + (head % job.batchHeads) * job.maskHead;
  const mask = at(job.mask, headAt + query * job.maskQuery + key * job.maskKey);
  for (let i = 0; i < seen; i++) {
    const entry = at(mask, i * job.maskKey);
    const score = load<f32>(at(scores, i));
    if (job.maskKind == Mask.float32) store<f32>(at(scores, i), score + load<f32>(entry));
    else store<f32>(at(scores, i), select<f32>(score, -Infinity, load<i32>(entry)));
  }
}

/** A unit is QUERIES queries of one head. */
export function attend(first: i32, end: i32, job: Attention): void {
  const blocks = (job.queries - 1) / QUERIES + 1;
  const width = job.valueDepth;
  const scores = resultTile();
  for (let unit = first; unit < end; unit++) {
    const head = unit / blocks;
    const query = (unit % blocks) * QUERIES;
    const rows = min(QUERIES, job.queries - query);
    const row = head * job.queries + query;
    const result = at(job.result, row * width);
    const sums = at(job.sums, 2 * row);
    fill(result, all(0), rows * width);
    fill(sums, f32x4(-f32.MAX_VALUE, 0, -f32.MAX_VALUE, 0), 2 * rows);

    const keys = keyEnd(job, head, query + rows - 1);
    for (let key = 0; key < keys; key += KEYS) {
      const count = min(KEYS, keys - key);
      const keyRow = (head / job.group) * job.keys + key;
      multiplyRows(scores, at(job.q, row * job.depth), rows, at(job.k, keyRow * job.depth), count, job.depth);
      for (let i = 0; i < rows; i++) {
        const own = scores + i * ROW_BYTES;
        const state = at(sums, 2 * i);
        finishScores(job, own, head, query + i, key, count);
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
      addWeighted(result, rows, scores, false, at(job.v, keyRow * width), count, width);
    }
    for (let i = 0; i < rows; i++) scale(at(result, i * width), inverseSum(at(sums, 2 * i)), width);
  }
}

function inverseSum(state: usize): v128 {
  return all(1 / max<f32>(load<f32>(state, 4), 1));
}

/** A unit is a key head with its query heads, so that no two threads add to one gradient. */
export function attendBackward(
  first: i32,
  end: i32,
  job: Attention,
  dy: usize,
  dq: usize,
  dk: usize,
  dv: usize,
): void {
  const depth = job.depth;
  const width = job.valueDepth;
  const weights = resultTile();
  const slopes = weights + QUERIES * ROW_BYTES;
  fill(
    at(dq, first * job.group * job.queries * depth),
    all(0),
    (end - first) * job.group * job.queries * depth,
  );
  fill(at(dk, first * job.keys * depth), all(0), (end - first) * job.keys * depth);
  fill(at(dv, first * job.keys * width), all(0), (end - first) * job.keys * width);

  for (let head = first * job.group; head < end * job.group; head++) {
    for (let query = 0; query < job.queries; query += QUERIES) {
      const rows = min(QUERIES, job.queries - query);
      const row = head * job.queries + query;
      const q = at(job.q, row * depth);
      const ownDy = at(dy, row * width);
      const keys = keyEnd(job, head, query + rows - 1);
      for (let key = 0; key < keys; key += KEYS) {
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
        addWeighted(at(dq, row * depth), rows, slopes, false, k, count, depth);
      }
    }
  }
}

/** Turns one query's scores into its weights, and the slopes of those into the slopes of its products with the keys. */
function weigh(job: Attention, scores: usize, slopes: usize, count: i32, state: usize, meanSlope: f32): void {
  const largest = v128.load32_splat(state);
  const inverse = inverseSum(state);
  for (let i = 0; i < count; i += 4) {
    const weights = mul(decay(sub(v128.load(at(scores, i)), largest)), inverse);
    v128.store(at(scores, i), weights);
    v128.store(
      at(slopes, i),
      mul(mul(weights, sub(v128.load(at(slopes, i)), all(meanSlope))), all(job.scale)),
    );
  }
}
