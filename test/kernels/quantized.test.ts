// Products with packed weights, against products with their floats. test/quantized/ holds those to llama.cpp's.

import { NormedProducts } from '../../src/ops/normed-products.js';
import * as gw from 'gradwire';
import { loadWeights } from 'gradwire/io';
import { expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { FORMATS, ggufFile, randomBlocks } from '../support/gguf.js';
import { expectClose, noise } from '../support/values.js';

useEngine();

const weightOf = async (format, shape) => (await loadWeights(ggufFile({ w: randomBlocks(format, shape) }))).w;

/**
 * For a few rows, the CPU rounds each 32 inputs to 16 bits of their largest. That is an error of 2⁻¹⁶ of it at most, and the
 * sums of such errors stay within twice that share of the largest result.
 */
const toleranceFor = (rows) => (onCpu && rows <= 8 ? 2 ** -15 : 1e-5);

async function checkProduct(w, shape, transposeA, transposeB) {
  const x = noise(shape, 97).tensor;
  const product = (weights) => x.matMul(weights, transposeA, transposeB).add(1);
  await expectClose(product(w), await product(w.dequantize()).data(), toleranceFor(shape[0]));
}

test.each(FORMATS)('one row, a prompt and a gradient by %s', async (format) => {
  const w = await weightOf(format, [131, 768]);
  await checkProduct(w, [1, 768], false, true);
  await checkProduct(w, [18, 768], false, true);
  await checkProduct(w, [18, 131], false, false);
});

test.each([
  ['three rows by an odd count of blocks', [1000, 96], [3, 96], false, true],
  ['seven rows', [260, 288], [7, 288], false, true],
  ['one column', [1, 64], [5, 64], false, true],
  ['one row by the untransposed weight', [300, 320], [1, 300], false, false],
  ['a long depth', [9000, 32], [2, 9000], false, false],
  ['large tiles', [288, 544], [272, 544], false, true],
  ['a transposed input', [40, 64], [64, 3], true, true],
  ['a batch of weights', [3, 5, 64], [3, 2, 64], false, true],
])('a packed product with %s', async (_, weights, ...rest) =>
  checkProduct(await weightOf('q4_0', weights), ...rest),
);

test('a huge input costs the 31 beside it no more than 16 bits of itself', async () => {
  const w = await weightOf('q8_0', [256, 512]);
  const x = noise([1, 512], 97).tensor.sliceUpdate([[3e4]], [0, 40]);
  const errors = x
    .matMul(w, false, true)
    .sub(x.matMul(w.dequantize(), false, true))
    .abs();
  const steps = x
    .abs()
    .reshape([16, 32])
    .max(1, true)
    .mul(2 ** -16)
    .tile([1, 32])
    .reshape([1, 512]);
  expect(
    await errors
      .lessEqual(steps.matMul(w.abs(), false, true))
      .all()
      .item(),
  ).toBeTruthy();
});

test('a tiny row, a huge row and a NaN by packed weights', async () => {
  const w = await weightOf('q8_0', [256, 512]);
  const row = noise([1, 512], 97).tensor;
  for (const x of [row.mul(1e-25), row.mul(1e25), row.mul(0)])
    await expectClose(
      x.matMul(w, false, true),
      await x.matMul(w.dequantize(), false, true).data(),
      toleranceFor(1),
    );
  const spoilt = row.sliceUpdate([[NaN]], [0, 7]).matMul(w, false, true);
  expect(await spoilt.isNaN().all().item()).toBeTruthy();
});

test.each([
  ['three weights of three formats', ['q4_k', 'q6_k', 'q5_0'], 1, false],
  ['a gate', ['q4_0', 'q8_0'], 3, true],
  ['halves and floats', ['float16', 'float32'], 2, false],
])('a norm and its products with %s', async (_, formats, rows, isGated) => {
  const weights = [];
  for (const [i, format] of formats.entries()) {
    const shape = [isGated ? 40 : 12 + 8 * i, 768];
    weights.push(
      FORMATS.includes(format) ? await weightOf(format, shape) : noise(shape, 31 + i).tensor.cast(format),
    );
  }
  const [x, gain] = [noise([1, rows, 768], 97).tensor, noise([768], 89).tensor.div(8)];
  const products = weights.map((w) => x.rmsNorm(gain, { epsilon: 0.1 }).matMul(w.dequantize(), false, true));
  const wanted = isGated ? products[0].silu().mul(products[1]) : gw.concat(products, -1);
  await expectClose(NormedProducts([x, gain, ...weights], { epsilon: 0.1, isGated }), await wanted.data());
});
