import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { arraysOf, expectClose, noise, range } from '../support/values.js';

useEngine();

test.each([
  [1, 20_011],
  [40, 700],
])('sorting %i rows of %i is stable', async (count, length) => {
  const data = noise([count, length]).data.map((value) => Math.round(value * 100));
  const order = (sign) =>
    range(count).map((row) =>
      range(length).sort((a, b) => sign * (data[row * length + a] - data[row * length + b])),
    );
  const x = gw.tensor(data, [count, length]);
  await expectClose(x.argSort(), order(1), 0);
  const descending = order(-1);
  for (const k of [1, 9, 50, 600])
    await expectClose(
      x.topk(k).indices,
      descending.map((row) => row.slice(0, k)),
      0,
    );
});

test('NaN sorts last, and infinities at the ends', async () => {
  expect(await gw.sort([NaN, Infinity, -1, -Infinity, 2]).array()).toEqual([-Infinity, -1, 2, Infinity, NaN]);
});

test('scatter-add sums in the order of the updates, so its bits never vary', async () => {
  const { data, tensor } = noise([9000, 4]);
  const ids = range(9000).map((i) => (i * i) % 13);
  const expected = new Float32Array(13 * 4);
  data.forEach((value, i) => (expected[ids[i >> 2] * 4 + (i & 3)] += value));
  for (let run = 0; run < 2; run++)
    expect(await gw.unsortedSegmentSum(tensor, ids, 13).data()).toEqual(expected);
});

test('the offset of a slice may be a tensor, in each of its forms', async () => {
  const x = gw.range(0, 24).reshape([2, 3, 4]);
  const expected = [
    [
      [17, 18],
      [21, 22],
    ],
  ];
  const one = gw.scalar(1, 'int32');
  for (const begin of [gw.tensor(Int32Array.of(1, 1, 1)), [one, 1, one], [1, one, 1]]) {
    expect(await x.slice(begin, [1, 2, 2]).array()).toEqual(expected);
    const updated = gw.zerosLike(x).sliceUpdate(expected, begin);
    expect(await updated.flatten().array()).toEqual(
      range(24).map((i) => (expected.flat(2).includes(i) ? i : 0)),
    );
  }
});

test('a tensor offset has the gradients of a plain one', async () => {
  const inputs = [noise([5, 4], 1).tensor, noise([2, 4], 2).tensor];
  const gradientsAt = (begin) =>
    gw.grads((x, update) => x.sliceUpdate(update, begin).slice(begin, 3).sin().sum().add(x.sum()))(inputs);
  expect(await arraysOf(gradientsAt(gw.scalar(2, 'int32')))).toEqual(await arraysOf(gradientsAt(2)));
});

test('decoding at a new offset compiles nothing and does not copy the cache', async () => {
  const cache = gw.variable(gw.zeros([1, 2, 2 ** 16, 8]));
  const decode = (position) =>
    gw.tidy(() => {
      const row = gw.fill([1, 2, 1, 8], position + 1);
      const at = gw.scalar(position, 'int32');
      cache.assign(cache.sliceUpdate(row, [0, 0, at]));
      return gw.attention(gw.zerosLike(row), cache, cache, { keyLength: at.add(1), causal: true }).mean();
    });
  const first = await costOf(() => expectClose(decode(0), 1));
  expect(first.deviceBytes).toBeLessThan(cache.size);
  const later = await costOf(async () => {
    for (let position = 1; position < 5; position++) await expectClose(decode(position), 1 + position / 2);
  });
  expect(later.pipelinesCompiled).toBe(0);
  cache.dispose();
});

test('an update leaves a tensor that is still held as it was', async () => {
  const cache = gw.variable([1, 2, 3]);
  const before = cache.clone();
  gw.tidy(() => cache.assign(cache.sliceUpdate([9], 1)));
  gw.tidy(() => cache.assign(cache.sliceUpdate(cache.slice(1, 2), 0)));
  expect(await arraysOf([before, cache])).toEqual([
    [1, 2, 3],
    [9, 3, 3],
  ]);
});
