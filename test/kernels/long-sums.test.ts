// Kernels whose sums are too long for one running float32 total, which is 1% off after a million times 0.1.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { expectClose, noise, range } from '../support/values.js';

useEngine();

const TENTH = Math.fround(0.1);
const tenths = (...shape) => gw.fill(shape, 0.1);
const repeated = (count, value) => new Float64Array(count).fill(value);

/** The tolerance of `sum` itself, in folds.test.ts. */
const expectSums = (tensor, value) => expectClose(tensor, repeated(tensor.size, value), 2e-5);

/** The gradient of `f`, for a gradient of 0.1 at each of its outputs. */
const pulledBack = (f, x) => gw.grad((x) => f(x).mul(0.1).sum())(x);

/** A software adapter takes a second to sort this many ids. */
const IDS = 200_000;

test('bincount counts past 2^24', async () => {
  // On WebGPU, a count of 1 would take minutes to get there. Each weight after the first is lost in the same way.
  const weights = onCpu ? undefined : new Float32Array(IDS).fill(1).with(0, 2 ** 24);
  const [count, total] = onCpu ? [20_000_000, 20_000_000] : [IDS, 2 ** 24 + IDS - 1];
  await expectClose(
    gw.bincount(gw.zeros([count], 'int32'), weights ?? new Float32Array(), 1),
    total,
    onCpu ? 0 : 2e-5,
  );
});

test("a segment's sum, and the gradient of a row that is gathered often, eagerly and under jit", async () => {
  const ids = gw.zeros([IDS], 'int32');
  const summing = (x) => gw.unsortedSegmentSum(x, ids, 1);
  using jitted = gw.jit(summing);
  for (const f of [summing, jitted]) await expectSums(f(tenths(IDS)), IDS * TENTH);
  await expectSums(
    pulledBack((x) => x.gather(ids), gw.ones([1, 4])),
    IDS * TENTH,
  );
});

test.each([1, 3, 4])(
  'crowded and sparse rows of %i, in batches, each get their own updates',
  async (inner) => {
    const [batches, outer, length, count] = [2, 2, 6, 9001];
    const picks = noise([batches, count]).data;
    const ids = Int32Array.from(picks, (pick, i) =>
      pick < 0.9 ? (i < count ? 1 : 3) + Number(pick < 0) : i % length,
    );
    const shape = [batches, outer, count, inner];
    const dy = noise(shape, 2).data.map((value) => Math.round(100 * value));
    const expected = new Float64Array(batches * outer * length * inner);
    dy.forEach((value, i) => {
      const [slab, at] = [Math.floor(i / inner / count), Math.floor(i / inner) % count];
      expected[(slab * length + ids[Math.floor(slab / outer) * count + at]) * inner + (i % inner)] += value;
    });
    const gathered = (x) =>
      x
        .gather(gw.tensor(ids, [batches, count]), 2, 1)
        .mul(gw.tensor(dy, shape))
        .sum();
    await expectClose(gw.grad(gathered)(gw.zeros([batches, outer, length, inner])), expected, 0);
  },
);

test('a crowded row leaves out the ids that are negative', async () => {
  const ids = Int32Array.from(range(9000), (i) => (i % 3) - 1);
  expect(await gw.unsortedSegmentSum(gw.ones([9000], 'int32'), ids, 2).array()).toEqual([3000, 3000]);
});

test.each([[[1000, 1000]], [[1, 300_000]]])('avgPool over %j', async (size) => {
  await expectSums(gw.avgPool(tenths(1, ...size, 1), size, 1, 'valid'), TENTH);
});

test.each([
  [[25, 26], [23, 24], 4],
  [[2, 600], [2, 530], 1],
])(
  'pools of %j with windows of %j, and their gradients',
  async ([height, width], [down, across], channels) => {
    const shape = [1, height, width, channels];
    // Few values, so that there are ties, of which the first must win.
    const data = noise(shape).data.map((value) => Math.round(value * 300));
    const [means, maxima] = [[], []];
    const [meanSlopes, maxSlopes] = [0, 1].map(() => new Float64Array(data.length));
    const under = (at, size, limit) =>
      range(size)
        .map((i) => at + i - ((size - 1) >> 1))
        .filter((i) => i >= 0 && i < limit);
    for (let i = 0; i < data.length; i++) {
      const pixel = Math.floor(i / channels);
      const columns = under(pixel % width, across, width);
      const rows = under(Math.floor(pixel / width), down, height);
      const taps = rows.length * columns.length;
      let [sum, best] = [0, undefined];
      for (const y of rows) {
        for (const x of columns) {
          const at = (y * width + x) * channels + (i % channels);
          sum += data[at];
          meanSlopes[at] += 1 / taps;
          if (best === undefined || data[at] > data[best]) best = at;
        }
      }
      means.push(sum / taps);
      maxima.push(data[best]);
      maxSlopes[best]++;
    }
    const x = gw.tensor(data, shape);
    for (const [pool, values, slopes] of [
      [gw.avgPool, means, meanSlopes],
      [gw.maxPool, maxima, maxSlopes],
    ]) {
      const pooled = (x) => pool(x, [down, across], 1, 'same');
      await expectClose(
        pooled(x).add(1),
        values.map((value) => value + 1),
      );
      await expectClose(
        pulledBack(pooled, x),
        slopes.map((slope) => slope * TENTH),
      );
    }
  },
);

const PIXELS = onCpu ? 1_000_000 : 100_000;

test.each([
  ['a filter', [1, 1, 1, 1], 1],
  ['a wider filter', [1, 1, 3, 2], 3],
  ['a filter with groups', [1, 1, 2, 4], 4],
  ['a depthwise filter', [1, 1, 1, 2], 2],
])('the gradient of %s, over many pixels', async (_, filter, channels) => {
  for (const size of [
    [PIXELS / 1000, 1000],
    [1, PIXELS],
  ]) {
    const images = gw.ones([1, ...size, channels]);
    await expectSums(
      pulledBack((w) => images.conv2d(w, 1, 'valid'), gw.ones(filter)),
      PIXELS * TENTH,
    );
  }
});

test('a depthwise convolution with a large filter, and its input gradient', async () => {
  const filter = tenths(200, 200, 2, 1);
  const convolved = (x) => x.depthwiseConv2d(filter, 1, 'valid');
  await expectSums(convolved(gw.ones([1, 200, 201, 2])), 40_000 * TENTH);
  const line = tenths(1, 2100, 2, 1);
  const slopes = gw.grad((x) => x.depthwiseConv2d(line, 1, 'valid').sum())(gw.ones([1, 1, 2102, 2]));
  await expectClose(
    slopes,
    range(2 * 2102).map((i) => Math.min((i >> 1) + 1, 3, 2102 - (i >> 1)) * TENTH),
  );
});

test.each([
  [1, 1, 1],
  [1, 1, 5],
  [1, 5, 4],
  [4, 3, 3],
])('%i deep products of %i rows and %i columns', async (batches, rows, columns) => {
  const depth = 500_001;
  await expectSums(tenths(batches, rows, depth).matMul(gw.ones([batches, depth, columns])), depth * TENTH);
});

test('cumsum adds small values to a large total', async () => {
  const values = new Float32Array(2 ** 18).fill(1, 2048).with(0, 2 ** 24);
  await expectClose(
    gw.cumsum(values),
    range(values.length).map((i) => 2 ** 24 + Math.max(i - 2047, 0)),
    1e-6,
  );
});

/** Past the longest row that one team of any family folds. */
const LONG_ROW = onCpu ? 8_000_002 : 2 ** 21 + 6;

test('softmax, cross-entropy and normalisation of long rows', async () => {
  const pairs = (a, b) => gw.tensor([a, b]).tile([LONG_ROW / 2]);
  const ends = (y) => gw.concat([y.slice([0, 0], [2, 2]), y.slice([0, LONG_ROW - 2], [2, 2])]);
  const x = gw.stack([pairs(0, -2), pairs(3, 1)]);
  const sum = (LONG_ROW / 2) * (1 + Math.exp(-2));
  const fourTimes = (pair) => range(4).map(() => pair);
  await expectClose(ends(x.softmax()), fourTimes([1 / sum, Math.exp(-2) / sum]), 2e-5);
  await expectClose(
    gw.sparseSoftmaxCrossEntropyWithLogits([0, LONG_ROW - 1], x),
    [Math.log(sum), Math.log(sum) + 2],
    2e-6,
  );
  await expectClose(ends(gw.layerNorm(x.mul(0.1), null, null, { epsilon: 1e-12 })), fourTimes([1, -1]), 2e-5);
  await expectSums(
    gw.rmsNorm(tenths(1, LONG_ROW + 2), null, { epsilon: 1e-12 }).slice([0, LONG_ROW - 6], [1, 8]),
    1,
  );
});

test('the parts of a long row of odd length meet without a gap', async () => {
  const shape = [2, 20_003];
  const [x, gain] = [noise(shape), noise([shape[1]], 2)];
  const expected = range(2).flatMap((row) => {
    const values = [...x.data.subarray(row * shape[1], (row + 1) * shape[1])];
    const root = Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0) / shape[1] + 1e-6);
    return values.map((value, i) => (value / root) * gain.data[i]);
  });
  await expectClose(gw.rmsNorm(x.tensor, gain.tensor, { epsilon: 1e-6 }), expected);
});
