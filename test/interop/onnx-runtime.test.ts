// ONNX Runtime's own ops, and the corners of ONNX's that its node tests leave out.

import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { expect, test } from 'vitest';
import { onnxPython } from '../setup/onnx-tools.js';
import { useEngine } from '../support/engine.js';
import { expectArrays, tensorsOf } from './onnx-support.js';
import { usePython } from './python.js';

useEngine();
const python = usePython('onnx_runtime', onnxPython());

// The CPU's product of a few rows and packed weights rounds the rows to 16 bits.
const toleranceOf = (name) =>
  /float16/.test(name)
    ? { relative: 2e-3, absolute: 2e-3 }
    : { relative: 1e-5, absolute: /NBits/.test(name) ? 2e-4 : 1e-5 };

test.each(await python('names'))('%s', async (name) => {
  const [file, arrays, expected] = await python('run_case', name);
  const before = gw.memory().numTensors;
  const [model, inputs] = [await loadModel(file.values), tensorsOf(arrays)];
  const results = await model.runAsync(inputs);
  await expectArrays(results, expected, toleranceOf(name));
  gw.dispose([model, inputs, results]);
  expect(gw.memory().numTensors).toBe(before);
});
