// loadModel opens what saveModel writes. The expected values of the conformance cases are TensorFlow's.

import * as gw from 'gradwire';
import { files, loadModel, saveModel } from 'gradwire/io';
import { afterEach, expect, test } from 'vitest';
import { DTYPE_NAMES } from '../../src/protocol/dtype.js';
import { runCheck } from '../conformance/check.mjs';
import { allCases } from '../graph/cases.js';
import { onCpu, useEngine } from '../support/engine.js';
import { expectClose } from '../support/values.js';
import { differencesOf, sweepOf } from './export-dtypes.js';
import { attentionBlock, cnn, mlp, trained } from './export-models.js';

useEngine();

const FOLDER = 'mem://round-trip';
afterEach(() => files.rmdir(FOLDER, { recursive: true }));

async function reopened(f, args) {
  await saveModel(FOLDER, f, args);
  return loadModel(FOLDER);
}

// The files are the same on every device, and WebGPU would compile a shader for each case.
const cases = allCases.filter(({ error }, i) => !error && (onCpu || i % 40 === 0));

test.each(cases)('$name has its values', async (testCase) => {
  let [f, args] = [];
  await runCheck(
    gw,
    testCase,
    'value',
    (own) =>
      (...xs) => (([f, args] = [own, xs]), own(...xs)),
  );
  using model = await reopened(f, args);
  const results = model.run(Object.fromEntries(args.map((x, i) => [`input_${i}`, x])));
  const inOrder = Object.keys(results).map((_, i) => results[`output_${i}`]);
  await expect(runCheck(gw, testCase, 'value', () => () => inOrder)).resolves.toBeUndefined();
});

test.each(onCpu ? DTYPE_NAMES : ['int8'])('every primitive of %s has its values', async (dtype) => {
  // loadModel has no Conv2DBackpropFilter, in any dtype.
  const { f, inputs } = sweepOf(dtype, { withFilterGradients: false });
  using model = await reopened(f, [inputs]);
  const actual = {};
  for (const [name, y] of Object.entries(model.run(inputs)))
    actual[name] = { dtype: y.dtype, shape: y.shape, values: await y.data() };
  expect(await differencesOf(actual, f(inputs))).toEqual([]);
});

test.each([mlp, cnn, attentionBlock].map((make) => [make.name, make]))(
  'a trained %s keeps its variables, at any batch size',
  async (_, make) => {
    const { predict, variables, batchOf } = await trained(make());
    const [{ dtype, shape }] = batchOf(1);
    using model = await reopened(predict, [{ dtype, shape: shape.with(0, -1) }]);
    expect(Object.values(model.variables).map(({ trainable }) => trainable)).toEqual(
      variables.map(() => true),
    );
    for (const size of [1, 6]) {
      const [x] = batchOf(size);
      await expectClose(model.predict(x), await predict(x).data());
    }
  },
);

test('branches and loops, and a second export of the loaded model', async () => {
  const f = (xs) => {
    const [total, sums] = gw.scan((sum, x) => [sum.add(x), sum], 0, xs);
    const halved = gw.whileLoop(
      (y) => y.greater(1),
      (y) => y.div(2),
      total,
    );
    return gw.cond(
      total.greater(7),
      () => sums.add(halved),
      () => sums.neg(),
    );
  };
  using first = await reopened(f, [{ dtype: 'float32', shape: [-1] }]);
  using second = await reopened((xs) => first.predict(xs), [gw.zeros([3])]);
  await expectClose(first.predict([1, 2]), [0, -1]);
  for (const model of [first, second]) await expectClose(model.predict([2, 4, 6]), [0.75, 2.75, 6.75]);
});
