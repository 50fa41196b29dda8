// Graphs of every dtype, from dtypes.py, held to what TensorFlow computed.

import { join } from 'node:path';
import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../../support/engine.js';
import { expectRejection, expectThrow } from '../../support/values.js';
import { constant, graphDef, INT32, INT64, node, placeholder } from './graphs.js';
import { checkCase, readPack, tensorOf } from './pack.js';

useEngine();

const cases = readPack(join(import.meta.dirname, 'dtypes.gz'));
const [UINT8, COMPLEX128, HALF, UINT64] = [4, 18, 19, 23];

for (const [name, model] of Object.entries(cases)) test(name, () => checkCase(model));

test('variables take the bytes of their own dtypes', async () => {
  using model = await loadModel(cases['variables of every dtype'].files);
  const variables = Object.values(model.variables);
  expect(variables).toHaveLength(14);
  expect(variables.map(({ dtype }) => dtype)).toEqual(variables.map(({ name }) => name));
});

test('a model of halves has gradients of halves', async () => {
  const { files, runs } = cases['a Keras model in float16'];
  using model = await loadModel(files);
  const kernel = model.variables['sequential/conv2d/kernel'];
  const tape = new gw.GradientTape();
  const loss = tape.record(() => model.predict(tensorOf(runs[0].inputs[0])).sum());
  const slope = tape.gradient(loss, kernel);
  expect([kernel.dtype, slope.dtype]).toEqual(['float16', 'float16']);
  expect(await slope.abs().max().item()).toBeGreaterThan(0);
});

test('arithmetic on int64 sizes, with its assertion, runs no kernel', async () => {
  const { files, runs } = cases['int64 sizes'];
  using model = await loadModel(files);
  const x = tensorOf(runs[0].inputs[0]);
  const alone = await costOf(() => {
    const y = gw.jit((given) => given.reshape([3, 2]).tile([3, 1]).div(6))(x);
    // A model with assertions passes their sum on to its outputs in this way.
    const sum = gw.jit(() => gw.scalar(0, 'int32'))();
    return gw.where(sum.equal(0), y, y).data();
  });
  expect((await costOf(() => model.predict(x).data())).dispatches).toBe(alone.dispatches);
});

const doubling = (type) => graphDef([placeholder('x', [-1], type), node('y', 'AddV2', ['x', 'x'])]);

test.each([
  ['bigints for int64', INT64, () => [2n ** 61n + 1n, 3], 'int64', [2n ** 62n + 2n, 6n]],
  ['an int32 tensor for int64', INT64, () => gw.tensor([2e9], [1], 'int32'), 'int64', [4_000_000_000n]],
  ['an int32 tensor for uint64', UINT64, () => gw.tensor([7], [1], 'int32'), 'uint64', [14n]],
  ['an int32 tensor for uint8', UINT8, () => gw.tensor([200], [1], 'int32'), 'uint8', [144]],
  ['a bool tensor for uint8', UINT8, () => gw.tensor([true]), 'uint8', [2]],
  ['a float32 tensor for float16', HALF, () => gw.tensor([2049]), 'float16', [4096]],
  ['an int32 tensor for float16', HALF, () => gw.tensor([3], [1], 'int32'), 'float16', [6]],
])('an input takes %s', async (_, type, input, dtype, expected) => {
  using model = await loadModel(doubling(type));
  const y = model.predict(input());
  expect([y.dtype, await y.array()]).toEqual([dtype, expected]);
});

test('an input refuses what its dtype cannot stand for', async () => {
  using model = await loadModel(doubling(UINT8));
  expectThrow(() => model.predict([300]), 'INVALID_ARGUMENT', /300, which uint8 cannot hold/);
  expectThrow(() => model.predict(gw.tensor([1])), 'INVALID_ARGUMENT', /must be uint8.*not float32/);
  expectThrow(() => model.predict(gw.ones([1], 'int64')), 'INVALID_ARGUMENT', /must be uint8.*not int64/);
});

test('a dtype that Gradwire lacks is refused by name', async () => {
  const nodes = [placeholder('x'), node('y', 'Complex', ['x', 'x'], { Tout: { type: COMPLEX128 } })];
  await expectRejection(loadModel(graphDef(nodes)), 'UNIMPLEMENTED', /Complex of dtype complex128/);
});

const integers = (name, sizes, ...intVal) => constant(name, sizes, { intVal }, INT32);

test('a random algorithm other than Philox is refused by name', async () => {
  const nodes = [
    placeholder('seed', [2], INT32),
    integers('shape', [1], 3),
    integers('threefry', [], 2),
    node('start', 'StatelessRandomGetKeyCounter', ['seed']),
    node('y', 'StatelessRandomUniformV2', ['shape', 'start', 'start:1', 'threefry']),
  ];
  using model = await loadModel(graphDef(nodes));
  expectThrow(() => model.predict([1, 2]), 'UNIMPLEMENTED', /ThreeFry/);
});

test.each([
  ['Pow', ['one', 'x'], -1, /no negative power/],
  ['TruncateDiv', ['one', 'x'], 0, /division by zero/],
  ['StatelessRandomUniformInt', ['pair', 'pair', 'one', 'x'], 1, /minval must be below maxval/],
])('%s fails for the whole numbers that TensorFlow refuses', async (op, inputs, value, message) => {
  const nodes = [placeholder('x', [], INT32), integers('one', [], 1), integers('pair', [2], 1, 2)];
  using model = await loadModel(graphDef([...nodes, node('y', op, inputs, { dtype: { type: INT32 } })]));
  await expectRejection(model.predict(value).data(), 'INVALID_ARGUMENT', message);
});
