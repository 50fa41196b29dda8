// Reductions, row kernels and scans at sizes that reach each team and each number of passes.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, noise, range } from '../support/values.js';

useEngine();

const total = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b));

/** The lines along the middle axis of [outer, length, inner]. */
const linesOf = (data, [outer, length, inner]) =>
  range(outer * inner).map((line) =>
    Array.from({ length }, (_, i) => data[(Math.floor(line / inner) * length + i) * inner + (line % inner)]),
  );

const SHAPES = [
  [[7, 5, 1]],
  [[9, 333, 1]],
  [[3, 5001, 1]],
  [[1, 300_001, 1]],
  [[2, 4100, 12]],
  [[3, 70, 35]],
  [[2, 261, 260]],
  [[1, 259, 131]],
];

test.each(SHAPES)('sum, max and argMax along the middle of %j', async (shape) => {
  const { data, tensor } = noise(shape);
  const lines = linesOf(data, shape);
  await expectClose(
    tensor.abs().sum(1),
    lines.map((line) => total(line.map(Math.abs))),
  );
  await expectClose(tensor.max(1), lines.map(largest), 0);
  await expectClose(
    tensor.argMax(1),
    lines.map((line) => line.indexOf(largest(line))),
    0,
  );
});

test('a sum of many values keeps its digits', async () => {
  await expectClose(gw.fill([2 ** 24 + 2 ** 22], 0.1).sum(), (2 ** 24 + 2 ** 22) * Math.fround(0.1), 2e-5);
});

test.each(SHAPES)('cumsum along the middle of %j is exact for int32, both ways', async (shape) => {
  const data = Int32Array.from(noise(shape).data, (value) => value * 1e4);
  const running = (line) =>
    line.map(
      (
        (sum) => (value) =>
          (sum += value)
      )(0),
    );
  const forward = gw.cumsum(gw.tensor(data, shape), 1).transpose([0, 2, 1]);
  const backward = gw.cumsum(gw.tensor(data, shape), 1, false, true).transpose([0, 2, 1]);
  await expectClose(forward, linesOf(data, shape).map(running), 0);
  await expectClose(
    backward,
    linesOf(data, shape).map((line) => running(line.reverse()).reverse()),
    0,
  );
});

test('the gradient of a long cumprod is right, past a zero too', async () => {
  const factors = noise([700])
    .data.map((value) => 1 + value / 50)
    .with(500, 0);
  const expected = range(700).map((i) => {
    let [product, sum] = [1, 0];
    factors.forEach((factor, j) => {
      if (j !== i) product *= factor;
      if (j >= i) sum += product;
    });
    return sum;
  });
  await expectClose(gw.grad(gw.cumprod)(factors), expected, 1e-4);
});

test.each([
  [5, 3],
  [7, 64],
  [6, 101],
  [5, 768],
  [3, 2048],
  [2, 9001],
  [5, 50257],
  [1, 150_000],
])('the row kernels on %i rows of %i', async (count, length) => {
  const [{ data, tensor }, gain, offset] = [noise([count, length]), noise([length], 2), noise([length], 3)];
  const rows = linesOf(data, [count, length, 1]);
  const labels = range(count).map((i) => (i * 7919) % length);
  const chances = rows.map((row) => {
    const sum = total(row.map((value) => Math.exp(8 * value)));
    return row.map((value) => Math.exp(8 * value) / sum);
  });
  const logits = tensor.mul(8);
  await expectClose(logits.softmax(), chances);
  await expectClose(logits.logSoftmax(), chances.flat().map(Math.log));
  const { value, grad } = gw.valueAndGrad((x) => gw.sparseSoftmaxCrossEntropyWithLogits(labels, x))(logits);
  await expectClose(
    value,
    chances.map((row, i) => -Math.log(row[labels[i]])),
  );
  await expectClose(
    grad,
    chances.map((row, i) => row.map((chance, j) => chance - (j === labels[i]))),
  );

  const normalized = rows.map((row) => {
    const mean = total(row) / length;
    const deviation = Math.sqrt(total(row.map((x) => (x - mean) ** 2)) / length + 1e-5);
    return row.map((x, j) => ((x - mean) / deviation) * gain.data[j] + offset.data[j]);
  });
  await expectClose(tensor.layerNorm(gain.tensor, offset.tensor), normalized);
});

test('an ignored label has no loss and no derivative of either order', async () => {
  const loss = (labels, options) => (x) =>
    gw.sparseSoftmaxCrossEntropyWithLogits(labels, x, options).square().sum();
  const { tensor } = noise([2, 3]);
  for (const ignoreLabel of [0, -100]) {
    const [padded] = gw.hvp(loss([2, ignoreLabel], { ignoreLabel }), [tensor], [tensor]);
    const first = tensor.slice(0, 1);
    const [plain] = gw.hvp(loss([2]), [first], [first]);
    await expectClose(padded, [await plain.array(), 0, 0, 0]);
    expect(
      (await gw.sparseSoftmaxCrossEntropyWithLogits([2, ignoreLabel], tensor, { ignoreLabel }).data())[1],
    ).toBe(0);
  }
});

test('a NaN in any row reaches the maximum of its column, and of no other', async () => {
  const { data } = noise([70, 1100]);
  for (let row = 0; row < 70; row++) data[row * 1100 + 3 * row] = NaN;
  const expected = range(1100).map((column) =>
    Math.max(...range(70).map((row) => data[row * 1100 + column])),
  );
  expect([...(await gw.tensor(data, [70, 1100]).max(0).data())]).toEqual(expected);
});
