import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../../support/engine.js';
import { expectClose, expectRejection, expectThrow } from '../../support/values.js';
import { expectTensors, readPack, tensorOf } from '../models/pack.js';

useEngine();

const [keras, web] = ['keras', 'web'].map((name) => readPack(`${import.meta.dirname}/${name}.gz`));

const SUPPLIED = {
  Scale:
    ({ weights }) =>
    (x) =>
      x.mul(weights[0]),
  plus_one: () => (x) => x.add(1),
};

const outputsOf = (model, inputs) =>
  Object.values(model.run(Object.fromEntries(Object.keys(model.inputs).map((name, i) => [name, inputs[i]]))));

describe.each([
  ['Keras', keras],
  ['TensorFlow.js', web],
])('a model from %s', (_, cases) => {
  test.each(Object.keys(cases))('%s has its outputs and gradients', async (name) => {
    const {
      files,
      runs: [{ inputs, outputs }, gradients],
    } = cases[name];
    using model = await loadModel(files, { layers: SUPPLIED });
    const xs = inputs.map(tensorOf);
    await expectTensors({ ...outputsOf(model, xs) }, outputs);
    const trainable = Object.values(model.variables).filter((variable) => variable.trainable);
    if (!gradients) return;
    expect(trainable.length).toBe(gradients.outputs.norms.data.length);
    if (trainable.length === 0) return;
    // The two name their weights differently, so the gradients' lengths are compared in order of size.
    const found = gw.grads(() => outputsOf(model, xs)[0].sin().sum())(trainable);
    await expectClose(
      gw.stack(found.map((gradient) => gradient.norm())).sort(),
      gradients.outputs.norms.data,
      1e-4,
    );
  });
});

test("in training, a batch norm uses the batch and moves its statistics as Keras's does, unless it is frozen", async () => {
  const {
    files,
    runs: [{ inputs }, , { outputs }],
  } = keras.sequential;
  using model = await loadModel(files);
  const y = model.call(tensorOf(inputs[0]), { training: true });
  const moving = Object.entries(model.variables).filter(([name]) => name.includes('moving'));
  await expectTensors({ y, ...Object.fromEntries(moving) }, outputs);
});

test('dropout acts only in training', async () => {
  using model = await loadModel(keras.dropout.files);
  const zerosIn = (options) =>
    model
      .call(gw.ones([10, 400]), options)
      .equal(0)
      .mean()
      .item();
  expect(await zerosIn()).toBe(0);
  expect(await zerosIn({ training: true })).toBeCloseTo(0.25, 1);
});

test('fit trains the head of a Teachable Machine model, and leaves its frozen layers alone', async () => {
  const {
    files,
    runs: [{ inputs }],
  } = web['Teachable Machine'];
  using model = await loadModel(files);
  const [backbone] = Object.keys(model.layers).filter((name) => name.startsWith('model'));
  const frozen = Object.values(model.layers[backbone].freeze().parameters());
  const before = await Promise.all(frozen.map((variable) => variable.array()));
  const [x, y] = [tensorOf(inputs[0]).mul([[[[1]]], [[[-9]]]]), gw.eye(2)];
  await nn.fit(
    model,
    { x, y },
    { loss: nn.losses.meanSquaredError, optimizer: nn.adam({ learningRate: 0.05 }), epochs: 60 },
  );
  expect(await model.predict(x).argMax(1).array()).toEqual([0, 1]);
  expect(await Promise.all(frozen.map((variable) => variable.array()))).toEqual(before);
});

test('it states its shapes, gives any layer by name, and loads only up to one', async () => {
  const {
    files,
    runs: [{ inputs }],
  } = keras.sequential;
  using model = await loadModel(files);
  expect([...Object.values(model.inputs), ...Object.values(model.outputs)].map(({ shape }) => shape)).toEqual(
    [
      [-1, 6, 7, 2],
      [-1, 2],
    ],
  );
  using part = await loadModel(files, { outputs: ['norm'] });
  expect(Object.keys(part.variables).length).toBe(6);
  const x = tensorOf(inputs[0]);
  const { norm } = await model.runAsync({ [Object.keys(model.inputs)[0]]: x }, { outputs: ['norm'] });
  await expectClose(part.predict(x), await norm.data());
  expectThrow(() => model.predict(gw.zeros([1, 6, 7])), 'INVALID_ARGUMENT', /\[\?, 6, 7, 2\]/);
  await expectRejection(model.graph.serialize(), 'UNIMPLEMENTED', /keras\.Layer/);
});

test('a Lambda and a custom layer are refused by name, before any weight is made', async () => {
  const before = gw.memory().numTensors;
  await expectRejection(
    loadModel(keras.custom.files),
    'UNIMPLEMENTED',
    /Lambda "plus_one", Scale "scale"\. .*option layers/,
  );
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

const edited = ({ files }, from, to) => ({
  ...files,
  'model.json': Buffer.from(Buffer.from(files['model.json']).toString().replace(from, to)),
});

test.each([
  [
    'a setting that changes the result',
    edited(web.recurrent, '"stateful":false', '"stateful":true'),
    'UNIMPLEMENTED',
    /with stateful/,
  ],
  [
    'an unknown activation',
    edited(web.images, /"hard_?sigmoid"/i, '"own"'),
    'UNIMPLEMENTED',
    /activation own/,
  ],
  [
    'a missing weight',
    edited(web['Teachable Machine'], 'Conv1/kernel', 'Conv9/kernel'),
    'DATA_LOSS',
    /"Conv1": .*does not hold its kernel/,
  ],
  [
    'a missing layer',
    edited(web.images, /"output_layers":\[\["/, '"output_layers":[["x'),
    'DATA_LOSS',
    /which it does not have/,
  ],
  [
    'a cycle',
    edited(
      web['shared and nested'],
      /\[\["input\d+",0,0,\{\}\]\],\[\["(dense\w+)"/,
      '[["$1",1,0,{}]],[["$1"',
    ),
    'DATA_LOSS',
    /cycle/,
  ],
  ['a cut archive', keras.norms.files['model.keras'].slice(0, 20_000), 'DATA_LOSS', /truncated/],
  ['a changed weight', keras.norms.files['model.keras'].with(-1000, 7), 'DATA_LOSS', /checksum/],
])('%s is refused, and leaves nothing allocated', async (_, source, code, message) => {
  const before = gw.memory().numTensors;
  await expectRejection(loadModel(source), code, message);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('among its files, model.json may have any name', async () => {
  const { 'model.json': json, ...weights } = web.images.files;
  const {
    runs: [{ inputs, outputs }],
  } = web.images;
  using model = await loadModel({ ...weights, 'emotion.json': json, 'metadata.json': Buffer.from('{}') });
  await expectTensors({ ...outputsOf(model, inputs.map(tensorOf)) }, outputs);
});
