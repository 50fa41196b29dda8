// Faults that users of other engines have reported. Those that need a page are in e2e/.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { costOf, useEngine, withFreshEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, noise, range } from '../support/values.js';

useEngine();

test.each([4, 2 ** 16])(
  "a tensor of %i values aliases neither the caller's array nor a read",
  async (length) => {
    const values = new Float32Array(length).fill(1);
    const x = gw.tensor(values);
    values.fill(2);
    (await x.data()).fill(3);
    expect([await x.sum().item(), values.length]).toEqual([length, length]);
  },
);

test('one op in each dtype and with a broadcast never shares a shader', async () => {
  const forms = [
    [
      [1.5, 2.5],
      [1, 2],
      [2.5, 4.5],
    ],
    [Int32Array.of(2 ** 24, 2), Int32Array.of(1, 2), [2 ** 24 + 1, 4]],
    [
      [[1], [2]],
      [1, 2],
      [
        [2, 3],
        [3, 4],
      ],
    ],
  ];
  for (const [a, b, sum] of [...forms, ...forms.toReversed()])
    expect(await gw.add(a, b).array()).toEqual(sum);
});

test("a kernel honours a view's strides", async () => {
  expect(
    await gw
      .transpose([
        [1, 2, 3],
        [4, 5, 6],
      ])
      .sum(1)
      .array(),
  ).toEqual([5, 7, 9]);
});

test('a tensor past 128 MiB is right, or is refused by its limit', async () => {
  const count = 33_554_433;
  const { maxTensorBytes } = await gw.init();
  using twos = gw.variable(gw.ones([count]).add(1));
  const ends = gw.stack([twos.min(), twos.max(), twos.gather(count - 1)]).array();
  if (count * 4 <= maxTensorBytes) expect(await ends).toEqual([2, 2, 2]);
  else await expectRejection(ends, 'RESOURCE_EXHAUSTED', new RegExp(`limit of ${maxTensorBytes}`));
});

test.each([70_000, 600_000])('the last of %i rows is right', async (rows) => {
  const logits = gw.zeros([rows, 2]).sliceUpdate([[0, Math.log(3)]], rows - 1);
  await expectClose(logits.softmax().slice(rows - 2), [0.5, 0.5, 0.25, 0.75]);
});

test('the gradient of a product takes memory near its inputs and outputs', () =>
  withFreshEngine({}, async () => {
    const [rows, depth, columns] = [1024, 64, 2048];
    const [da, db] = gw.grads(gw.matMul)([gw.ones([rows, depth]), gw.ones([depth, columns])]);
    expect(await arraysOf([da.min(), db.max()])).toEqual([columns, rows]);
    expect((await gw.stats()).peakDeviceBytes).toBeLessThan(
      2 * 4 * (rows * depth + depth * columns + rows * columns),
    );
  }));

test('any number can be a constant', async () => {
  const results = [
    gw.fill([2], NaN),
    gw.fill([2], -Infinity),
    gw.sub([1, 2], -0.95),
    gw.fill([1], -(2 ** 31), 'int32'),
  ];
  expect(await arraysOf(results)).toEqual([
    [NaN, NaN],
    [-Infinity, -Infinity],
    [1.95, 2.95].map(Math.fround),
    [-(2 ** 31)],
  ]);
});

test('a buffer is not reused before its last reader has run', async () => {
  const x = gw.tensor([1, 2, 3]);
  const [lazy, eager] = [x.add(1), x.cumsum()];
  x.dispose();
  expect(await arraysOf([gw.tensor([7, 8, 9]), lazy, eager])).toEqual([
    [7, 8, 9],
    [2, 3, 4],
    [1, 3, 6],
  ]);
});

test('overlapping reads each get their own values', async () => {
  expect(await arraysOf(range(50).map((i) => gw.tensor([i, -i - 1])))).toEqual(
    range(50).map((i) => [i, -i - 1]),
  );
});

test('device memory levels off when shapes keep growing', () =>
  withFreshEngine({}, async () => {
    const row = noise([1, 256]).tensor;
    let rows = row.clone();
    for (let step = 0; step < 500; step++) {
      using previous = rows;
      rows = gw.concat([previous, row]);
      if (step % 10 === 0) await gw.sync();
    }
    expect((await gw.stats()).deviceBytes).toBeLessThan(16 * rows.size * 4);
  }));

test('running ahead of the reads adds no work', async () => {
  const w = gw.variable(noise([8, 8]).tensor);
  const costReadingEvery = (period) =>
    costOf(async () => {
      for (let step = 1; step <= 20; step++) {
        gw.tidy(() => w.assign(w.matMul(w).tanh()));
        if (step % period === 0) await w.data();
      }
    });
  const [waiting, ahead] = [await costReadingEvery(1), await costReadingEvery(10)];
  expect(ahead.dispatches).toBeLessThanOrEqual(waiting.dispatches);
  expect(ahead.messages).toBeLessThan(waiting.messages);
});
