// Models that assert their input to be positive, from assertions.py.

import { join } from 'node:path';
import * as gw from 'gradwire';
import { Graph } from 'gradwire/graph';
import { loadModel } from 'gradwire/io';
import { expect, test } from 'vitest';
import { useEngine } from '../../support/engine.js';
import { expectRejection } from '../../support/values.js';
import { readPack } from './pack.js';

useEngine();

const cases = readPack(join(import.meta.dirname, 'assertions.gz'));
const GOOD = [
  [1, 2],
  [3, 4],
];
const REFUSED = [
  [1, 2],
  [3, -4],
];

test.each(Object.entries(cases))(
  'an assertion fails the run as in TensorFlow: %s',
  async (_, { files, runs, options }) => {
    using model = await loadModel(files, options);
    await expectRejection(
      model.predict(REFUSED).data(),
      'INVALID_ARGUMENT',
      /assertion .* is false \(no debts/,
    );
    expect(await model.predict(GOOD).data()).toEqual(runs[0].outputs.y.data);
  },
);

test('assertions hold under jit, and leave the gradient as it is', async () => {
  using model = await loadModel(cases.guarded.files);
  using slope = gw.jit(gw.grad((x) => model.predict(x).square().sum()));
  expect(await slope(gw.tensor(GOOD)).array()).toEqual([
    [8, 16],
    [24, 32],
  ]);
  await expectRejection(slope(gw.tensor(REFUSED)).data(), 'INVALID_ARGUMENT', /no debts/);
});

test('a run from an inner node needs no input for the assertions before it', async () => {
  using model = await loadModel(cases.guarded.files);
  const { name } = model.graph.nodes.find(({ op }) => op === 'tf.Mul');
  expect(await Object.values(model.run({ [name]: REFUSED }))[0].array()).toEqual(REFUSED);
});

test('a graph with assertions can be stored', async () => {
  using model = await loadModel(cases['in a branch'].files);
  const copy = Graph.parse(await model.graph.serialize());
  expect(copy.nodes.map(({ name }) => name)).toEqual(model.graph.nodes.map(({ name }) => name));
});
