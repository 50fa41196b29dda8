// Every primitive in every dtype, exported and run by TensorFlow.

import * as gw from 'gradwire';
import { saveModel } from 'gradwire/io';
import { adam } from 'gradwire/nn';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DTYPE_NAMES, isInexact } from '../../src/protocol/dtype.js';
import { differencesOf, edgesOf, sweepOf } from '../io/export-dtypes.js';
import { useEngine } from '../support/engine.js';
import { plain, useFolder, usePython } from './python.js';

useEngine();
const [folder, python] = [useFolder(), usePython('exported')];

test.each(DTYPE_NAMES)("%s has Gradwire's values", async (dtype) => {
  const [{ f, inputs }, path] = [sweepOf(dtype, { withFilterGradients: true }), join(folder, dtype)];
  await saveModel(path, f, [inputs]);
  expect(await differencesOf(await python('serve_in_session', path, inputs), f(inputs))).toEqual([]);
});

test('Python sees the dtypes of the signature and of the variables, and a call assigns those', async () => {
  const [path, edges] = [join(folder, 'variables'), DTYPE_NAMES.map(edgesOf)];
  const variables = edges.map((x) => gw.variable(x, isInexact(x.dtype), x.dtype));
  const swap = (...xs) =>
    xs.map((x, i) => {
      const old = variables[i].reverse();
      variables[i].assign(x);
      return old;
    });
  await saveModel(path, swap, edges);
  const { inputs, outputs } = await python('describe', path);
  for (const [prefix, specs] of Object.entries({ input: inputs, output: outputs }))
    expect(DTYPE_NAMES.map((_, i) => specs[`${prefix}_${i}`][0])).toEqual(DTYPE_NAMES);
  const reversed = edges.map((x) => x.reverse());
  const values = await Promise.all(reversed.map(plain));
  expect(await python('call', path, reversed)).toEqual(values);
  expect(await python('variables', path)).toEqual(
    values.map((value) => ({ name: `${value.dtype}:0`, trainable: isInexact(value.dtype), value })),
  );
});

test('an open batch size reaches constants of every width', async () => {
  const [path, dtypes] = [
    join(folder, 'batch'),
    ['float16', 'bfloat16', 'int16', 'uint32', 'int64', 'float64', 'complex64'],
  ];
  const f = (x) => [
    ...dtypes.map((dtype) => x.slice(0, 1).cast(dtype).mul(x.shape[0])),
    x
      .slice(0, 1)
      .cast('int64')
      .mul(x.shape[0] ** 2),
  ];
  await saveModel(path, f, [{ dtype: 'uint8', shape: [-1] }]);
  for (const x of [2, 30_001].map((size) => gw.fill([size], 3, 'uint8')))
    expect(await python('call', path, [x])).toEqual(await Promise.all(f(x).map(plain)));
  expect((await python('call', path, [gw.ones([70_000], 'uint8')])).at(-1).values[0]).toBe(4_900_000_000n);
});

test("TensorFlow's tape gives Gradwire's gradients through halves, float64 and complex64", async () => {
  const path = join(folder, 'gradients');
  const variables = DTYPE_NAMES.filter(isInexact).map((dtype) =>
    gw.variable(gw.tensor([0.5, 2], [2], dtype)),
  );
  const f = (x) =>
    gw.addN(variables.map((w) => w.mul(w).div(x.cast(w.dtype)).abs().cast('float16').toFloat()));
  const [x, tape] = [gw.tensor([4, -8]), new gw.GradientTape()];
  const expected = tape.gradient(
    tape.record(() => f(x)),
    variables,
  );
  await saveModel(path, f, [x]);
  const results = expected.map((gradient) => [`exact_${gradient.dtype}`, gradient]);
  const gradients = (await python('gradients', path, [x])).map((gradient, i) => [results[i][0], gradient]);
  expect(await differencesOf(Object.fromEntries(gradients), Object.fromEntries(results))).toEqual([]);
});

test('seeded random ops give the same numbers in other dtypes', async () => {
  const path = join(folder, 'random');
  const f = () =>
    Object.fromEntries(
      ['float16', 'bfloat16', 'float64', 'int8', 'uint32', 'int64'].map((dtype) => [
        `exact_${dtype}`,
        gw.randomUniform([9], 1, 100, dtype, 7),
      ]),
    );
  await saveModel(path, f, []);
  expect(await differencesOf(await python('call', path, []), f())).toEqual([]);
});

test('a training step updates variables of halves, float64 and complex64', async () => {
  const [path, optimizer] = [join(folder, 'step'), adam({ learningRate: 0.125 })];
  const variables = DTYPE_NAMES.filter(isInexact).map((dtype) =>
    gw.variable(gw.tensor([0.5, 2], [2], dtype)),
  );
  const step = (x) => {
    optimizer.minimize(
      () => gw.addN(variables.map((w) => w.mul(x).abs().square().sum().toFloat())),
      variables,
    );
    return Object.fromEntries(variables.map((w) => [`rounded_${w.dtype}`, w.toFloat()]));
  };
  const x = gw.tensor([1, -3]);
  await saveModel(path, step, [x]);
  for (let turn = 0; turn < 3; turn++)
    expect(await differencesOf(await python('call', path, [x]), step(x))).toEqual([]);
});

test.each([
  ['uint8', (x) => x.mod(x), /uint8 division by zero/],
  ['int64', (x) => x.floorDiv(x), /int64 division by zero/],
  ...DTYPE_NAMES.filter(isInexact).map((dtype) => [
    dtype,
    (x) => x.log().checkNumerics('the log'),
    /the log/,
  ]),
])('a check of %s fails the call', async (dtype, f, message) => {
  const [path, x] = [join(folder, `check-${dtype}`), gw.tensor([1, 0], [2], dtype)];
  await saveModel(path, f, [x]);
  await expect(python('call', path, [x])).rejects.toThrow(message);
});
