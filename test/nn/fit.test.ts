import * as gw from 'gradwire';
import { restoreCheckpoint, saveCheckpoint } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection, range } from '../support/values.js';

useEngine();

const loss = nn.losses.meanSquaredError;
const column = (values) => values.map((value) => [value]);
const line = (count) => ({
  x: column(range(count).map((i) => i / count)),
  y: column(range(count).map((i) => (2 * i) / count + 1)),
});
const newLine = () => nn.dense(1, 1, { kernelInitializer: nn.initializers.zeros });
const usual = () => ({ loss, optimizer: nn.sgd({ learningRate: 0.1 }) });
const weightsOf = (model) => Promise.all(Object.values(model.parameters()).map((each) => each.array()));

test('it learns a classifier from plain arrays, and frees all that it made', async () => {
  gw.setSeed(1);
  const data = {
    x: [
      [0, 0],
      [0, 1],
      [1, 0],
      [1, 1],
    ],
    y: [0, 1, 1, 0],
  };
  const model = nn.sequential([nn.dense(2, 16, { activation: 'tanh' }), nn.dense(16, 2)]);
  const options = { loss: nn.losses.crossEntropy, metrics: { accuracy: nn.metrics.accuracy } };
  const optimizer = nn.adam({ learningRate: 0.1 });
  const { numTensors } = gw.memory();
  const reports = await nn.fit(model, data, { ...options, optimizer, epochs: 40, validation: data });
  expect(reports.at(-1)).toEqual({
    epoch: 39,
    training: { loss: expect.closeTo(0, 1), accuracy: 1 },
    validation: await nn.evaluate(model, data, options),
  });
  optimizer.dispose();
  expect(gw.memory().numTensors).toBeLessThanOrEqual(numTensors);
});

test('it takes the steps of a hand-written loop, and weighs a short last batch by its size', async () => {
  const [model, twin, data, { optimizer }] = [newLine(), newLine(), line(10), usual()];
  const steps = [];
  const [{ training }] = await nn.fit(model, data, {
    ...usual(),
    batchSize: 4,
    shuffle: false,
    onStep: (report) => steps.push(report),
  });
  const losses = [];
  for (const start of [0, 4, 8]) {
    const [x, y] = [data.x, data.y].map((rows) => rows.slice(start, start + 4));
    losses.push(await optimizer.minimize(() => loss(y, twin.call(x)), twin.parameters()).item());
  }
  expect(steps).toEqual(
    losses.map((value, step) => ({ epoch: 0, step, steps: 3, scores: { loss: expect.closeTo(value, 5) } })),
  );
  expect(training.loss).toBeCloseTo((4 * losses[0] + 4 * losses[1] + 2 * losses[2]) / 10, 5);
  await expectClose(gw.concat([model.kernel.flatten(), model.bias]), await weightsOf(twin));
});

test('each epoch has every example once, in a new order', async () => {
  const [seen, ids] = [[[], []], column(range(12))];
  const options = {
    ...usual(),
    optimizer: nn.sgd({ learningRate: 0 }),
    batchSize: 1,
    epochs: 2,
    metrics: { id: (y) => y },
  };
  const onStep = ({ epoch, scores }) => seen[epoch].push(scores.id);
  await nn.fit(newLine(), { x: ids, y: ids }, { ...options, onStep });
  expect(seen.map((order) => order.toSorted((a, b) => a - b))).toEqual([range(12), range(12)]);
  expect(new Set([...seen, range(12)].map(String)).size).toBe(3);
});

test('inputs may be nested, and the model anything with call and parameters', async () => {
  const w = gw.variable(0);
  const model = { call: ({ a, b: [b] }) => a.add(b).mul(w), parameters: () => ({ w }) };
  await nn.fit(
    model,
    { x: { a: [1, 0], b: [gw.tensor([0, 1])] }, y: Float32Array.of(3, 3) },
    { ...usual(), epochs: 60 },
  );
  expect(await w.item()).toBeCloseTo(3, 3);
});

test('an async iterable is asked for only a few batches ahead, and is closed', async () => {
  let [made, lead, isClosed] = [0, 0, false];
  async function* batches() {
    try {
      for (;;) yield (made++, line(4));
    } finally {
      isClosed = true;
    }
  }
  const stop = new AbortController();
  const onStep = async ({ step, steps }) => {
    expect(steps).toBeUndefined();
    await sleep(1);
    lead = Math.max(lead, made - step);
    if (step === 20) stop.abort();
  };
  await expect(
    nn.fit(newLine(), batches(), { ...usual(), signal: stop.signal, onStep }),
  ).rejects.toMatchObject({ code: 'CANCELLED', name: 'AbortError' });
  await sleep(0);
  expect([lead, isClosed]).toEqual([4, true]);
});

test('a generator serves one epoch, and a function that makes one serves all', async () => {
  function* batches() {
    yield* [line(4), line(3)];
  }
  expect(await nn.fit(newLine(), batches, { ...usual(), epochs: 3 })).toHaveLength(3);
  await expectRejection(
    nn.fit(newLine(), batches(), { ...usual(), epochs: 2 }),
    'FAILED_PRECONDITION',
    /epoch 1.*only once/,
  );
});

test('it pauses, resumes, and can be aborted while paused or starved', async () => {
  const [model, stop] = [newLine(), new AbortController()];
  let steps = 0;
  const onStep = () => ++steps % 10 === 5 && training.pause();
  const training = nn.fit(model, line(100), { ...usual(), batchSize: 1, signal: stop.signal, onStep });
  for (const count of [7, 17]) {
    await expect.poll(() => steps, { timeout: 60_000 }).toBe(count);
    const weights = await weightsOf(model);
    await sleep(30);
    expect([steps, await weightsOf(model)]).toEqual([count, weights]);
    if (count === 7) training.resume();
  }
  stop.abort();
  await expectRejection(training, 'CANCELLED', /cancelled/);
  const starved = { [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) };
  await expectRejection(
    nn.fit(model, starved, { ...usual(), signal: AbortSignal.timeout(10) }),
    'CANCELLED',
    /cancelled/,
  );
});

test('early stopping ends with the best parameters', async () => {
  const [model, data, byEpoch] = [newLine(), line(8), []];
  const validation = { x: data.x, y: data.y.map(([y]) => [y / 2]) };
  const onEpoch = async () => byEpoch.push(await weightsOf(model));
  const reports = await nn.fit(model, data, {
    ...usual(),
    epochs: Infinity,
    validation,
    earlyStopping: { patience: 2 },
    onEpoch,
  });
  const losses = reports.map((report) => report.validation.loss);
  const best = losses.indexOf(Math.min(...losses));
  expect([best > 0, reports.length]).toEqual([true, best + 3]);
  expect(await weightsOf(model)).toEqual(byEpoch[best]);
});

test('a loss that is not finite stops it, and spoils no parameter', async () => {
  const [model, data] = [nn.sequential([nn.batchNorm(1), newLine()]), line(12)];
  data.x[5] = [NaN];
  await expectRejection(
    nn.fit(model, data, { ...usual(), batchSize: 2, shuffle: false }),
    'INVALID_ARGUMENT',
    /^fit: the loss is NaN.*step 2 of epoch 0/,
  );
  expect((await weightsOf(model)).flat(2).filter((value) => !Number.isFinite(value))).toEqual([]);
  await gw.sync();
});

test('a run that is resumed from a checkpoint is the unbroken one', async () => {
  const run = async (resumes) => {
    gw.setSeed(Number(resumes));
    const model = nn.sequential([nn.dense(1, 8), nn.batchNorm(8), nn.dropout(0.2), nn.dense(8, 1)]);
    const state = {
      variables: model.parameters(),
      optimizer: nn.adamW({ learningRate: nn.schedules.cosine(0.05, 12) }),
    };
    const initialEpoch = resumes ? (await restoreCheckpoint('mem://fit', state)).step : 0;
    const onEpoch = ({ epoch }) => epoch === 1 && saveCheckpoint('mem://fit', { ...state, step: 2 });
    return nn.fit(model, line(10), {
      loss,
      optimizer: state.optimizer,
      batchSize: 4,
      epochs: 4,
      initialEpoch,
      onEpoch,
    });
  };
  expect((await run(false)).slice(2)).toEqual(await run(true));
});

test('bad input is refused by name', async () => {
  for (const [model, data, options, cause] of [
    [{}, line(2), {}, /^fit: the model must be/],
    [newLine(), { x: [[1], [2]], y: [[1]] }, {}, /same number of examples/],
    [newLine(), { x: [], y: [] }, {}, /at least one/],
    [newLine(), [[[1]], [[1]]], {}, /\{ x, y \}/],
    [newLine(), { x: [[1], [2]], y: [1, 2] }, {}, /shape \[2\], but the predictions \[2, 1\]/],
    [newLine(), line(2), { loss: 'mse' }, /^fit: loss: expected a function/],
    [newLine(), line(2), { optimizer: 'adam' }, /^fit: optimizer must be/],
    [newLine(), line(2), { metrics: [loss] }, /by name/],
    [newLine(), line(2), { epoch: 2 }, /an option must be/],
  ])
    await expectRejection(nn.fit(model, data, { ...usual(), ...options }), 'INVALID_ARGUMENT', cause);
  await expectRejection(nn.fit(newLine().freeze(), line(2), usual()), 'FAILED_PRECONDITION', /no trainable/);
});

test('onStep is not called after an abort that comes while a step is being read', async () => {
  const stop = new AbortController();
  const late = [];
  const onStep = ({ step }) => (stop.signal.aborted ? late.push(step) : void setTimeout(() => stop.abort()));
  const data = { x: gw.ones([4000, 64]), y: gw.ones([4000, 64]) };
  const options = {
    loss: nn.losses.meanSquaredError,
    optimizer: nn.sgd(),
    epochs: 1000,
    signal: stop.signal,
  };
  await expectRejection(nn.fit(nn.dense(64, 64), data, { ...options, onStep }), 'CANCELLED', /cancelled/);
  await gw.sync();
  expect(late).toEqual([]);
});
