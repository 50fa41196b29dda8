// Opens what generate.py writes, and holds a loaded model to it.

import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { expect } from 'vitest';
import { arrayOf } from '../../../src/core/values.js';
import { isInexact } from '../../../src/protocol/dtype.js';

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

export function readPack(path) {
  const all = gunzipSync(readFileSync(path));
  const start = all.indexOf('\n') + 1;
  const bytesAt = ([from, to]) => new Uint8Array(all.subarray(start + from, start + to));
  const values = ({ dtype, shape, data }) => ({
    dtype,
    shape,
    data: arrayOf(dtype, bytesAt(data).buffer),
  });
  return mapValues(
    JSON.parse(all.toString('utf8', 0, start)),
    ({ files, runs, gradients, options, exact }) => ({
      exact,
      files: mapValues(files, bytesAt),
      runs: runs.map(({ inputs, outputs }) => ({
        inputs: inputs.map(values),
        outputs: mapValues(outputs, values),
      })),
      gradients: gradients && mapValues(gradients, values),
      options,
    }),
  );
}

export const tensorOf = ({ data, shape, dtype }) => gw.tensor(data, shape, dtype);

/** The tolerance of each other float, as a multiple of float32's. For a half, 2e-5 becomes two steps of its last bit. */
const COARSENESS = { float16: 100, bfloat16: 800, float64: 1e-8 };

/** Names every tensor that differs by more than `tolerance` times its largest expected value. Whole numbers must be equal. */
export async function expectTensors(actual, expected, tolerance = 2e-5) {
  expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
  const faults = await Promise.all(
    Object.entries(expected).map(async ([name, { dtype, shape, data }]) => {
      const [tensor, wanted] = [actual[name], `${dtype} [${shape}]`];
      if (`${tensor?.dtype} [${tensor?.shape}]` !== wanted)
        return `${name} is ${tensor?.dtype} [${tensor?.shape}], not ${wanted}`;
      const values = await tensor.data();
      const scale = data.reduce((most, x) => (Number.isFinite(x) ? Math.max(most, Math.abs(x)) : most), 0.01);
      const slack = tolerance * (COARSENESS[dtype] ?? 1) * scale;
      const isClose = (x, y) => isInexact(dtype) && Math.abs(x - y) <= slack;
      const at = data.findIndex((x, i) => !(Object.is(x, values[i]) || isClose(x, values[i])));
      return at < 0 ? [] : `${name}[${at}] is ${values[at]}, not ${data[at]}`;
    }),
  );
  expect(faults.flat()).toEqual([]);
}

function outputsOf(model, inputs) {
  const result = model.predict(...inputs.map(tensorOf));
  return result instanceof gw.Tensor ? { [Object.keys(model.outputs)[0]]: result } : result;
}

/** Those of the sum of the squares of the outputs, by the names of the trainable variables. */
function gradientsOf(model, inputs) {
  const tape = new gw.GradientTape();
  const loss = tape.record(() => {
    const floats = Object.values(outputsOf(model, inputs)).filter(({ dtype }) => dtype === 'float32');
    return gw.addN(floats.map((y) => y.square().sum()));
  });
  return tape.gradient(
    loss,
    Object.fromEntries(Object.entries(model.variables).filter(([, v]) => v.trainable)),
  );
}

export async function checkCase(
  { files, runs, gradients, options, exact },
  tolerance = exact ? 0 : undefined,
) {
  const before = gw.memory().numTensors;
  const model = await loadModel(files, options);
  const check = async (work, expected, within) => {
    const actual = gw.tidy(work);
    await expectTensors(actual, expected, within).finally(() => gw.dispose(actual));
  };
  try {
    for (const { inputs, outputs } of runs) await check(() => outputsOf(model, inputs), outputs, tolerance);
    if (gradients) await check(() => gradientsOf(model, runs.at(-1).inputs), gradients, 1e-4);
  } finally {
    model.dispose();
  }
  // The collector may free what other tests left.
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
}
