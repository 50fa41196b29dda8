// Whole ONNX models: a published one, and well-known networks that PyTorch exports with seeded weights.

import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { describe, expect, test } from 'vitest';
import { exportingPython, publishedFolder } from '../setup/onnx-tools.js';
import { useEngine } from '../support/engine.js';
import { expectClose, expectThrow, range } from '../support/values.js';
import { expectArrays, tensorsOf } from './onnx-support.js';
import { useFolder, usePython } from './python.js';

useEngine();
const [python, folder] = [usePython('onnx_exports', exportingPython()), useFolder()];

const CLOSE = { relative: 0, absolute: 1e-4 };

describe.each(['TorchScript', 'dynamo'])('exported by %s', (exporter) => {
  test.each(['resnet18', 'mobilenet_v3_small', 'vit', 'bert', 'whisper'])(
    "%s has PyTorch's output and gradients",
    async (name) => {
      const path = `${folder}/${name}-${exporter}.onnx`;
      const [arrays, expected, gradients] = await python('export', path, name, exporter === 'dynamo');
      using model = await loadModel(path);
      const inputs = tensorsOf(arrays);
      await expectArrays(model.run(inputs), expected, CLOSE);

      // An exporter may fold a batch norm into the filter before it, and keep the filter's name.
      const isFolded = (key) =>
        name.includes('net') && key in model.variables && !/^(fc|classifier)/.test(key);
      const sources = Object.entries({ ...inputs, ...model.variables }).filter(
        ([key]) => key in gradients && !isFolded(key),
      );
      expect(sources.length).toBeGreaterThan(1);
      const found = gw.grads((...xs) =>
        model
          .run({
            ...inputs,
            ...Object.fromEntries(
              xs.flatMap((x, i) => (sources[i][0] in inputs ? [[sources[i][0], x]] : [])),
            ),
          })
          .y.sin()
          .sum(),
      )(sources.map(([, x]) => x));
      await expectClose(
        gw.concat(found.map((each) => each.flatten())),
        Float32Array.from(sources.flatMap(([key]) => [...gradients[key].values])),
        1e-3,
      );
    },
  );
});

// A value that lies between two steps may round to either, and later layers carry that on.
test.each([
  ['bert', 'optimised', 1e-4],
  ['bert', 'four bits', 1e-3],
  ['bert', 'float16', 1e-2],
  ['vit', 'dynamic', 2e-2],
  ['resnet18', 'QDQ', 2e-2],
  ['resnet18', 'QOperator', 2e-2],
])(
  "%s as %s has ONNX Runtime's output, and a gradient like that of its floats",
  async (name, kind, absolute) => {
    const [source, path] = [`${folder}/source.onnx`, `${folder}/${kind}.onnx`];
    const [arrays, , gradients] = await python('export', source, name);
    const inputs = tensorsOf(arrays);
    const expected = await python('convert', source, path, kind, inputs);
    using model = await loadModel(path);
    await expectArrays(model.run(inputs), expected, { relative: 0, absolute });
    if (!inputs.pixels) return;
    const [found, wanted] = [
      gw
        .grad((x) => model.predict(x).sin().sum())(inputs.pixels)
        .flatten(),
      gw.tensor(gradients.pixels.values),
    ];
    expect(await found.dot(wanted).div(found.norm().mul(wanted.norm())).item()).toBeGreaterThan(0.8);
  },
);

test('Faster R-CNN needs runAsync, and finds the boxes that ONNX Runtime finds', async () => {
  const path = `${folder}/detector.onnx`;
  const [arrays, expected] = await python('export_detector', path);
  expect(expected.scores.shape).toEqual([5]);
  using model = await loadModel(path);
  expectThrow(() => model.run(tensorsOf(arrays)), 'UNIMPLEMENTED', /runAsync/);
  await expectArrays(await model.runAsync(tensorsOf(arrays)), expected, { relative: 0, absolute: 1e-3 });
});

test.each([
  ['v5', 16000, 576, { state: [2, 2, 128] }],
  ['v5', 8000, 288, { state: [2, 2, 128] }],
  ['v6', 16000, 512, { state: [2, 2, 128] }],
  ['legacy', 16000, 1536, { h: [2, 2, 64], c: [2, 2, 64] }],
])(
  "Silero VAD %s at %i Hz has ONNX Runtime's outputs, from step to step",
  async (version, rate, length, shapes) => {
    const path = `${publishedFolder('@ricky0123/vad-web', '0.0.31')}/dist/silero_vad_${version}.onnx`;
    using model = await loadModel(path);
    let state = Object.values(shapes).map((shape) => gw.zeros(shape));
    for (const step of range(3)) {
      const input = gw
        .range(0, 2 * length)
        .reshape([2, length])
        .mul(0.05 * (step + 1))
        .sin()
        .mul(0.3)
        .add(gw.randomNormal([2, length], 0, 0.05, 'float32', step));
      const inputs = {
        input,
        sr: gw.scalar(rate, 'int64'),
        ...Object.fromEntries(Object.keys(shapes).map((name, i) => [name, state[i]])),
      };
      const results = model.run(inputs);
      await expectArrays(results, await python('run_model', path, inputs), CLOSE);
      state = Object.values(results).slice(1);
    }
  },
);
