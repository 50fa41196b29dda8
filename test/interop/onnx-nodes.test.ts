// ONNX's own tests of its ops. Each gives the right values, or is refused by name.

import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { expect, test } from 'vitest';
import { onnxPython } from '../setup/onnx-tools.js';
import { useEngine } from '../support/engine.js';
import { expectRejection } from '../support/values.js';
import { expectArrays, tensorsOf } from './onnx-support.js';
import { usePython } from './python.js';

useEngine();
const python = usePython('onnx_nodes', onnxPython());
const cases = await python('cases');

const REFUSED = /image_decoder|tfidfvectorizer/;
const [plain, others] = [true, false].map((isPlain) => cases.filter((each) => each.isPlain === isPlain));

async function check(model, name) {
  const [arrays, expected] = await python('data_of', name);
  const inputs = tensorsOf(arrays);
  const results = await model.runAsync(inputs);
  await expectArrays(results, expected);
  gw.dispose([inputs, results]);
}

test.each(plain.filter(({ name }) => !REFUSED.test(name)))('$name', async ({ name, path }) => {
  const before = gw.memory().numTensors;
  const model = await loadModel(path);
  await check(model, name).finally(() => model.dispose());
  expect(gw.memory().numTensors).toBe(before);
});

test.each(plain.filter(({ name }) => REFUSED.test(name)))('$name is refused', ({ path }) =>
  expectRejection(loadModel(path), 'UNIMPLEMENTED', /ImageDecoder|TfIdfVectorizer/),
);

test.each(others.filter(({ name }) => !/bernoulli|dropout/.test(name)))(
  '$name is right or refused',
  async ({ name, path }) => {
    using model = await loadModel(path).catch(({ code }) => void expect(code).toBe('UNIMPLEMENTED'));
    if (model) await check(model, name);
  },
);
