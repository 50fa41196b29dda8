// Losses and metrics at their edges, and their means over an epoch.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();

const { accuracy, binaryAccuracy, topKAccuracy } = nn.metrics;
const { binaryCrossEntropy, crossEntropy, meanSquaredError } = nn.losses;
const ignoreLabel = -100;
const identity = { call: (x) => x, parameters: () => ({}) };

test.each([
  [0, [-Infinity, 0]],
  [0.1, [-Infinity, 0]],
  [0.1, [-Infinity, -Infinity]],
  [0, [NaN, Infinity]],
])(
  'with a smoothing of %d, an ignored row of %j has no loss and no gradient',
  async (labelSmoothing, row) => {
    const loss = (logits) => crossEntropy([1, ignoreLabel], logits, { labelSmoothing, ignoreLabel });
    const { value, grad } = gw.valueAndGrad(loss)([[0, Math.log(3)], row]);
    const share = labelSmoothing / 2;
    await expectClose(value, -share * Math.log(0.25) - (1 - share) * Math.log(0.75));
    await expectClose(grad, [0.25 - share, share - 0.25, 0, 0]);
  },
);

test('a loss that has no weight, or an infinite logit on the right side, adds nothing', async () => {
  expect(await gw.losses.meanSquaredError([0, 0], [2, Infinity], [1, 0]).item()).toBe(4);
  expect(await binaryCrossEntropy([1, 0], [Infinity, -Infinity]).item()).toBe(0);
});

test('the metrics leave out an ignored label, and fail at one that is out of range', async () => {
  const scores = [
    [1, 2],
    [2, 1],
  ];
  expect(await accuracy([1, -100], scores, { ignoreLabel }).item()).toBe(1);
  expect(await topKAccuracy([1, -100], scores, { ignoreLabel, k: 1 }).item()).toBe(1);
  expect(await accuracy([-100, -100], scores, { ignoreLabel }).item()).toBe(0);
  await expectRejection(accuracy([1, -100], scores).item(), 'INVALID_ARGUMENT', /label -100 is out of range/);
});

test('a NaN is never right', async () => {
  const scores = [
    [NaN, NaN],
    [NaN, 1],
  ];
  expect(await accuracy([0, 1], scores).item()).toBe(0);
  expect(await topKAccuracy([0, 1], scores, { k: 1 }).item()).toBe(0);
  expect(await binaryAccuracy([0, NaN], [NaN, -1]).item()).toBe(0);
});

test('an option that a loss or a metric does not have is refused', () => {
  for (const objective of [meanSquaredError, binaryAccuracy, accuracy])
    expectThrow(() => objective([[1, 0]], [[1, 0]], { ignore: 1 }), 'INVALID_ARGUMENT', /option.*"ignore"/);
  expectThrow(() => crossEntropy([1], [[1, 0]], { labelSmoothing: -1 }), 'INVALID_ARGUMENT', /from 0 to 1/);
});

test('the mean over an epoch does not depend on how the counted labels fall into batches', async () => {
  const [right, wrong] = [
    [0, Math.log(3)],
    [Math.log(3), 0],
  ];
  const data = { x: [right, right, wrong, right, right, right], y: [1, 1, 1, -100, -100, -100] };
  const scores = await nn.evaluate(identity, data, {
    batchSize: 2,
    loss: (y, logits) => crossEntropy(y, logits, { ignoreLabel }),
    metrics: { percent: (y, logits) => accuracy(y, logits, { ignoreLabel }).mul(100) },
  });
  expect(scores).toEqual({
    loss: expect.closeTo(-(2 * Math.log(0.75) + Math.log(0.25)) / 3, 5),
    percent: expect.closeTo(200 / 3, 4),
  });
});

test('batches of longer sequences weigh more', async () => {
  const batches = [
    { x: [[4]], y: [[0]] },
    { x: [[0, 0, 0]], y: [[0, 0, 0]] },
  ];
  expect(await nn.evaluate(identity, batches, { loss: meanSquaredError })).toEqual({ loss: 4 });
});

test('with no validation, early stopping ends with the weights that the best loss was measured with', async () => {
  const model = nn.dense(1, 1, { kernelInitializer: nn.initializers.zeros, useBias: false });
  const data = { x: [[1]], y: [[1]] };
  // The first step comes close, and every later one overshoots.
  const optimizer = nn.sgd({ learningRate: nn.schedules.piecewise([0], [0.25, 2]) });
  const options = { loss: meanSquaredError, optimizer, epochs: 9, earlyStopping: { patience: 2 } };
  const reports = await nn.fit(model, data, options);
  expect(reports.map(({ training }) => training.loss)).toEqual([1, 0.25, 2.25, 20.25]);
  expect(await model.kernel.array()).toEqual([[0.5]]);
});

test.each([
  ['in one part', 50],
  ['in several', 2 ** 19 + 3],
])('linearCrossEntropy %s is the cross-entropy of the product, with its gradients', async (_, classes) => {
  const labels = range(2).map((row) =>
    range(35).map((i) => (i % 5 === row ? -1 : (i * 7919 + row) % classes)),
  );
  const run = (loss) => gw.valueAndGrads(loss)([noise([2, 35, 4]).tensor, noise([classes, 4], 97).tensor]);
  const got = run((x, w) => nn.losses.linearCrossEntropy(labels, x, w, { ignoreLabel: -1 }));
  const wanted = run((x, w) => nn.losses.crossEntropy(labels, x.matMul(w, false, true), { ignoreLabel: -1 }));
  await expectClose(got.value, await wanted.value.data());
  for (const i of [0, 1]) await expectClose(got.grads[i], await wanted.grads[i].data(), 1e-4);
});

test('micro-batches give the step and the scores of the whole batch, however its labels fall', async () => {
  const data = { x: noise([7, 3]).tensor, y: gw.tensor([0, -1, -1, 2, 1, -1, 0], [7], 'int32') };
  const loss = (labels, logits) => nn.losses.crossEntropy(labels, logits, { ignoreLabel: -1 });
  const stepped = async (microBatchSize) => {
    const model = nn.dense(3, 3, { kernelInitializer: nn.initializers.ones });
    const options = { loss, microBatchSize };
    const [{ training }] = await nn.fit(model, data, {
      ...options,
      shuffle: false,
      optimizer: nn.sgd({ learningRate: 1 }),
    });
    return gw.concat([
      [training.loss, (await nn.evaluate(model, data, options)).loss],
      model.kernel.flatten(),
    ]);
  };
  const whole = await (await stepped()).data();
  for (const size of [1, 3]) await expectClose(await stepped(size), whole);
});
