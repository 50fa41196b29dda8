import * as gw from 'gradwire';
import { loadModel, saveModel } from 'gradwire/io';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';
import expected from './everyday.json' with { type: 'json' };

useEngine();

const { images, weights, transforms, boxes, scores } = expected.inputs;

const CALLS = {
  dilation2d: () => [gw.dilation2d(images, weights, [2, 1], 'same', [1, 2])],
  maxPoolWithArgmax: () => gw.maxPoolWithArgmax(images, 2, 2, 'same'),
  'maxPoolWithArgmax over the batch': () => gw.maxPoolWithArgmax(images, 3, 1, 'valid', true),
  'soft suppression': () => gw.image.nonMaxSuppressionWithScoreAsync(boxes, scores, 9, 1, 0.2, 0.3),
  'padded suppression': () => gw.image.nonMaxSuppressionPaddedAsync(boxes, scores, 9, 0.2, 0.1, true),
  frame: () => [gw.signal.frame(gw.moveAxis(images, 2, 3), 3, 2, true, 7).moveAxis(2, 4)],
  melFilters: () => [gw.signal.melFilters(3, 16, 8000)],
};

test.each(Object.entries(expected.answers))("%s gives TensorFlow's values", async (name, wanted) => {
  const results = CALLS[name]?.() ?? [
    gw.image.transform(images, transforms, ...name.split(' ').slice(1), 0.5, [3, 4]),
  ];
  for (const [i, y] of Object.values(await results).entries()) await expectClose(y, wanted[i]);
});

test('rotateWithOffset turns anticlockwise, and fills the corners', async () => {
  const image = gw.range(1, 7).reshape([1, 2, 3, 1]);
  const turned = gw.image.rotateWithOffset(image, Math.PI / 2, 9, [1 / 3, 0.5]);
  expect(await turned.squeeze().array()).toEqual([
    [3, 6, 9],
    [2, 5, 9],
  ]);
});

test("threshold parts an image at a level, or at Otsu's", async () => {
  const image = gw.tensor([10, 20, 100, 110, 130, 120], [2, 3, 1], 'int32');
  const parted = (...options) =>
    gw.image
      .threshold(image, ...options)
      .flatten()
      .array();
  expect(await parted()).toEqual([0, 0, 0, 0, 255, 0]);
  expect(await parted('otsu', true)).toEqual([255, 255, 0, 0, 0, 0]);
});

test('unique and setdiff1dAsync keep the order in which values first occur', async () => {
  expect(await arraysOf(Object.values(await gw.unique([3, 1, 3, NaN, 0, -0, NaN])))).toEqual([
    [3, 1, NaN, 0, NaN],
    [0, 1, 0, 2, 3, 3, 4],
  ]);
  const columns = await gw
    .tensor([
      [1, 0, 1],
      [2, 0, 2],
    ])
    .unique(1);
  expect(await arraysOf(Object.values(columns))).toEqual([
    [
      [1, 0],
      [2, 0],
    ],
    [0, 1, 0],
  ]);
  expect(await arraysOf(await gw.setdiff1dAsync([5, 2, 5, 7], [2, 9]))).toEqual([
    [5, 5, 7],
    [0, 2, 3],
  ]);
});

test('the small helpers of TensorFlow.js', async () => {
  expect(await gw.broadcastArgs([4, 1, 0], [3, 1]).array()).toEqual([4, 3, 0]);
  await expectRejection(gw.broadcastArgs([2], [3]).data(), 'INVALID_ARGUMENT', /do not broadcast/);
  expect(gw.ensureShape([[1, 2]], [null, 2]).shape).toEqual([1, 2]);
  expectThrow(() => gw.ensureShape([[1, 2]], [null]), 'INVALID_ARGUMENT', /ensureShape: .*\[1, 2\]/);
  await expectClose(gw.stack([gw.movingAverage(2, 10, 0.5, 2), gw.movingAverage(2, 10, 0.5, null, false)]), [
    22 / 3,
    6,
  ]);
  expect([
    ...(await (
      await gw.inTopKAsync(
        [
          [1, 3, 2],
          [5, 4, 4],
          [1, 2, 3],
        ],
        [2, 2, 0],
        2,
      )
    ).data()),
  ]).toEqual([1, 1, 0]);
  let count = 0;
  expect(await gw.rand([2, 2], () => count++, 'int32').array()).toEqual([
    [0, 1],
    [2, 3],
  ]);
  const x = gw.tensor([258], [1], 'int32');
  expect([...(await x.bytes())]).toEqual([2, 1, 0, 0]);
  x.throwIfDisposed();
  x.dispose();
  expectThrow(() => x.throwIfDisposed(), 'FAILED_PRECONDITION', /disposed/);
});

test('stacked LSTM cells pass each output on', async () => {
  const cell = (data, c, h) =>
    gw.basicLSTMCell(
      1,
      [
        [1, 2, 3, 4],
        [0.5, 0, -1, 0],
      ],
      [0, 0.1, 0, 0],
      data,
      c,
      h,
    );
  const sigmoid = (x) => 1 / (1 + Math.exp(-x));
  const step = (x, c, h) => {
    const memory = sigmoid(x + h / 2) * Math.tanh(2 * x + 0.1) + sigmoid(3 * x - h + 1) * c;
    return [memory, Math.tanh(memory) * sigmoid(4 * x)];
  };
  const first = step(0.3, 1, 2);
  const second = step(first[1], -1, 0.5);
  const states = gw.multiRNNCell([cell, cell], [[0.3]], [[[1]], [[-1]]], [[[2]], [[0.5]]]);
  await expectClose(gw.concat(states.flat()), [first[0], second[0], first[1], second[1]]);
});

test('edges of the everyday ops', async () => {
  expect(await gw.log2([8, 2 ** -20, 0, Infinity, -1]).array()).toEqual([3, -20, -Infinity, Infinity, NaN]);
  expect(await gw.log10([1, 10, 1000, 1e7]).array()).toEqual([0, 1, 3, 7]);
  expect(await gw.lgamma([1, 0, -3, Infinity, NaN]).array()).toEqual([0, Infinity, Infinity, Infinity, NaN]);
  expect(await gw.digamma([0, -3, Infinity]).array()).toEqual([-Infinity, NaN, Infinity]);
  expect(
    await gw
      .median(
        [
          [1, NaN, 2],
          [Infinity, 1, Infinity],
        ],
        1,
      )
      .array(),
  ).toEqual([NaN, Infinity]);
  expect(await gw.median([]).item()).toBeNaN();
  expect(
    await gw
      .grad((x) => x.std())([2, 2])
      .array(),
  ).toEqual([0, 0]);
  expect(await gw.variance([1e6 + 1, 1e6 + 3]).item()).toBe(1);
  await expectRejection(gw.index([1, 2], [-3]).data(), 'INVALID_ARGUMENT', /index: .*-3 is out of range/);
  expectThrow(() => gw.index([1, 2], 2), 'INVALID_ARGUMENT', /index: .*2 is out of range/);
  expectThrow(() => gw.index([1, 2], '1-2'), 'INVALID_ARGUMENT', /"1-2" is neither/);
  expectThrow(() => gw.index([1, 2], 0, 0), 'INVALID_ARGUMENT', /2 axes/);
  expectThrow(() => gw.index([1, 2], [true, false]), 'INVALID_ARGUMENT', /booleanMaskAsync/);
});

test('inverseStft gives the signal back wherever a window covers it', async () => {
  const { tensor } = noise([2, 105]);
  const back = gw.signal.inverseStft(gw.signal.stft(tensor, 25, 10), 25, 10);
  await expectClose(back.index(':', '2:-2'), await tensor.index(':', '2:-2').data(), 1e-4);
});

test('a key is an input of jit and a state of scan, and draws what its seed does', async () => {
  const draw = (seed) => gw.randomNormal([7], 0, 1, 'float32', seed);
  const jitted = gw.jit(draw);
  for (const seed of [1, 'two'])
    expect(await jitted(gw.randomKey(seed)).array()).toEqual(await draw(seed).array());
  expect(jitted.traceCount).toBe(1);
  const step = (key) => {
    const [next, own] = gw.splitKey(key).unstack();
    return [next, draw(own)];
  };
  const run = () => gw.scan(step, gw.randomKey(gw.scalar(5, 'int32')), null, { length: 20 })[1].data();
  expect(new Set(await run()).size).toBe(140);
  expect(await run()).toEqual(await run());
  expectThrow(() => draw(gw.splitKey(1)), 'INVALID_ARGUMENT', /key of shape \[2\].*\[2, 2\]/);
});

test('a transform is exported, and a factorisation is refused by name', async () => {
  const { tensor } = noise([2, 14]);
  await saveModel('mem://fft', (x) => x.rfft().abs(), [tensor]);
  using model = await loadModel('mem://fft');
  await expectClose(model.predict(tensor), await tensor.rfft().abs().data());
  await expectRejection(
    saveModel('mem://inv', gw.linalg.inv, [gw.eye(2)]),
    'UNIMPLEMENTED',
    /cannot run inv/,
  );
});

test('randomPermutation gives each order as often', async () => {
  const orders = await gw
    .vmap(() => gw.randomPermutation(3))(gw.zeros([3000]))
    .array();
  const counts = new Map();
  for (const order of orders) counts.set(order.join(), (counts.get(order.join()) ?? 0) + 1);
  expect([...counts.values()].map((count) => Math.abs(count - 500) < 110)).toEqual(range(6).fill(true));
});

test.each([0.3, 1, 40])('randomGamma of shape %d has its mean and variance', async (alpha) => {
  const { mean, variance } = gw.randomGamma([40_000], alpha, 2, 'float32', 1).moments();
  await expectClose(mean, [alpha / 2], 0.03);
  await expectClose(variance, [alpha / 4], 0.08);
});
