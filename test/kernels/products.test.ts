// Sizes that reach each tile, loader and split of the matrix product, against plain loops.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { expectClose, noise, range, sizeOf } from '../support/values.js';

useEngine();

function multiply(a, b, rows, depth, columns, transposeA, transposeB) {
  const product = new Float64Array(rows * columns);
  for (let i = 0; i < rows; i++) {
    for (let k = 0; k < depth; k++) {
      const left = a[transposeA ? k * rows + i : i * depth + k];
      for (let j = 0; j < columns; j++)
        product[i * columns + j] += left * b[transposeB ? j * depth + k : k * columns + j];
    }
  }
  return product;
}

test.each([
  [1, 1, 1, false, false],
  [1, 300, 257, false, false],
  [1, 1027, 36, false, false],
  [1, 512, 37, true, true],
  [3, 1028, 260, false, true],
  [4, 2052, 136, true, false],
  [7, 515, 131, false, true],
  [2, 48, 520, false, true],
  [300, 260, 1, false, false],
  [96, 64, 80, false, false],
  [96, 64, 80, true, true],
  [67, 131, 45, false, true],
  [65, 130, 47, true, false],
  [8, 20000, 12, true, false],
  [5, 40001, 3, false, false],
  [520, 36, 524, false, true],
  [1028, 20, 1032, false, false],
  [1025, 19, 1031, false, false],
  [257, 255, 253, false, false],
  [255, 257, 129, true, true],
  [260, 516, 264, false, true],
  [403, 420, 404, false, false],
])('matMul of %i x %i x %i, transposed %s and %s', async (rows, depth, columns, transposeA, transposeB) => {
  const a = noise(transposeA ? [depth, rows] : [rows, depth], 1);
  const b = noise(transposeB ? [columns, depth] : [depth, columns], 2);
  const product = gw.matMul(a.tensor, b.tensor, transposeA, transposeB);
  await expectClose(product, multiply(a.data, b.data, rows, depth, columns, transposeA, transposeB), 2e-5);
});

test.each([
  [2, 516, 72, true],
  [20, 36, 24, false],
  [130, 100, 68, false],
  [70, 1031, 65, true],
])(
  'float16 matMul of %i x %i x %i sums in float32, transposed %s',
  async (rows, depth, columns, transposeB) => {
    const [a, b] = [[rows, depth], transposeB ? [columns, depth] : [depth, columns]].map((shape, i) =>
      noise(shape, i + 1)
        .tensor.mul(300)
        .cast('float16'),
    );
    const expected = multiply(await a.data(), await b.data(), rows, depth, columns, false, transposeB);
    await expectClose(gw.matMul(a.toFloat(), b, false, transposeB), expected, 2e-5);
  },
);

test.each([
  ['float32', [70, 45], [1, 0]],
  ['float16', [2, 33, 3, 36], [0, 3, 2, 1]],
  ['int64', [3, 40, 20], [0, 2, 1]],
])('a transpose of %s %j puts each value in its place', async (dtype, shape, order) => {
  const strides = shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
  const places = order.reduce(
    (starts, axis) => starts.flatMap((start) => range(shape[axis]).map((i) => start + i * strides[axis])),
    [0],
  );
  const x = gw.tensor(
    range(sizeOf(shape)).map((i) => i % 2039),
    shape,
    dtype,
  );
  expect(Array.from(await x.transpose(order).add(1).data(), Number)).toEqual(
    places.map((i) => (i % 2039) + 1),
  );
});

test('a NaN reaches only its own row of a product', async () => {
  const { data } = noise([130, 131]);
  const product = await gw
    .matMul(gw.tensor(data.with(131, NaN), [130, 131]), noise([131, 133]).tensor)
    .isNaN()
    .sum(1)
    .data();
  expect([...product]).toEqual(new Array(130).fill(0).with(1, 133));
});

test('a bias and an activation fold onto the product', async () => {
  const [x, w, bias] = [noise([16, 24], 1), noise([24, 8], 2), noise([8], 3)];
  const expected = multiply(x.data, w.data, 16, 24, 8).map((value, i) =>
    Math.max(value + bias.data[i % 8], 0),
  );
  const dense = () => gw.tidy(() => x.tensor.matMul(w.tensor).add(bias.tensor).relu());
  expect((await costOf(() => expectClose(dense(), expected))).dispatches).toBe(1);
});

/** Calls `visit` with the flat indices of the input, the filter and the output for each product of a convolution. */
function eachTap(
  [batch, height, width, channels],
  [taps, , taken, made],
  [, rows, columns],
  stride,
  dilation,
  visit,
) {
  const before = (input, output) =>
    Math.max((output - 1) * stride + (taps - 1) * dilation + 1 - input, 0) >> 1;
  const madeByGroup = made / (channels / taken);
  for (let pixel = 0; pixel < batch * rows * columns; pixel++) {
    for (let tap = 0; tap < taps * taps; tap++) {
      const y =
        (Math.floor(pixel / columns) % rows) * stride +
        Math.floor(tap / taps) * dilation -
        before(height, rows);
      const x = (pixel % columns) * stride + (tap % taps) * dilation - before(width, columns);
      if (y < 0 || y >= height || x < 0 || x >= width) continue;
      const start = ((Math.floor(pixel / columns / rows) * height + y) * width + x) * channels;
      for (let out = 0; out < made; out++) {
        const first = start + Math.floor(out / madeByGroup) * taken;
        for (let i = 0; i < taken; i++) visit(first + i, (tap * taken + i) * made + out, pixel * made + out);
      }
    }
  }
}

test.each([
  ['one channel in', [8, 28, 28, 1], [3, 3, 1, 16], 1, 1],
  ['tiny', [1, 5, 4, 3], [3, 3, 3, 2], 1, 1],
  ['whole quads', [4, 14, 14, 16], [3, 3, 16, 32], 1, 1],
  ['large', [4, 31, 31, 32], [3, 3, 32, 64], 1, 1],
  ['strided', [3, 17, 15, 8], [5, 5, 8, 12], 2, 1],
  ['strided past its taps', [2, 14, 13, 8], [1, 1, 8, 16], 2, 1],
  ['strided, dilated and deep', [1, 9, 10, 3], [3, 3, 3, 600], 3, 2],
  ['dilated and odd', [2, 19, 21, 5], [3, 3, 5, 7], 1, 2],
  ['grouped', [2, 12, 12, 16], [3, 3, 4, 24], 2, 1],
  ['depthwise', [3, 33, 31, 12], [3, 3, 1, 12], 2, 1],
  ['depthwise, wide and dilated', [2, 5, 3, 37], [3, 3, 1, 37], 1, 4],
  ['depthwise with a multiplier', [2, 20, 20, 3], [3, 3, 1, 6], 1, 2],
])('conv2d and both its gradients, %s', async (_, shape, filterShape, stride, dilation) => {
  const [x, filter] = [noise(shape, 1), noise(filterShape, 2)];
  const outputShape = [shape[0], Math.ceil(shape[1] / stride), Math.ceil(shape[2] / stride), filterShape[3]];
  const dy = noise(outputShape, 3);
  const [y, dx, dFilter] = [outputShape, shape, filterShape].map((each) => new Float64Array(sizeOf(each)));
  eachTap(shape, filterShape, outputShape, stride, dilation, (i, w, o) => {
    y[o] += x.data[i] * filter.data[w];
    dx[i] += dy.data[o] * filter.data[w];
    dFilter[w] += x.data[i] * dy.data[o];
  });
  const convolve = (images, weights) => gw.conv2d(images, weights, stride, 'same', 'NHWC', dilation);
  const { value, grads } = gw.valueAndGrads(convolve)([x.tensor, filter.tensor], dy.tensor);
  await Promise.all([expectClose(value, y), expectClose(grads[0], dx), expectClose(grads[1], dFilter)]);
});
