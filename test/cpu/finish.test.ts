// A product or a depthwise convolution does the start of its epilogue itself, which must not change a bit.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { noise } from '../support/values.js';

useEngine();

const withNaN = (shape) => gw.tensor(noise(shape).data.with(1, NaN), shape).mul(9);

const LAYERS = {
  'a shallow product': () => withNaN([37, 19]).matMul(noise([19, 13], 2).tensor),
  'a wide product': () => withNaN([2, 35, 70]).matMul(noise([70, 301], 2).tensor),
  'a deep product': () => withNaN([270, 300]).matMul(noise([300, 21], 2).tensor),
  'a product in parts': () => withNaN([5, 3000]).matMul(noise([3000, 6], 2).tensor),
  'a thin product': () => withNaN([2, 30]).matMul(noise([30, 9], 2).tensor),
  'a convolution': () => withNaN([2, 9, 7, 3]).conv2d(noise([3, 3, 3, 11], 2).tensor, 2, 'same'),
  'a depthwise convolution': () =>
    withNaN([2, 9, 7, 23]).depthwiseConv2d(noise([3, 2, 23, 1], 2).tensor, 1, 'same'),
};

const EPILOGUES = {
  'a shift and relu': (y, v) => [y.add(v).relu()],
  'a scale, a shift and relu6': (y, v) => [v.mul(y).add(v).relu6()],
  'a shift before a scale': (y, v) => [y.add(v).mul(v).relu6().sub(1)],
  'a sum that is used twice': (y, v) => [y.add(v).silu()],
  'steps that are kept': (y, v) => ((shifted) => [y, shifted, shifted.relu()])(y.add(v)),
  'a bound that is not the value': (y) => [gw.where(y.greaterEqual(2), 3, y.relu())],
  'a shift for each row': (y) => [y.add(noise([...y.shape.slice(0, -1), 1], 4).tensor).relu()],
  'a reversed shift': (y, v) => [y.add(v.reverse())],
};

for (const [name, layer] of Object.entries(LAYERS)) {
  test(`${name} gives the same bits with its epilogue as before it`, async () => {
    const stored = layer();
    await stored.data();
    const values = noise(stored.shape.slice(-1), 3).tensor;
    for (const [kind, epilogue] of Object.entries(EPILOGUES)) {
      const [fused, apart] = [layer, () => stored].map((sums) =>
        Promise.all(gw.tidy(() => epilogue(sums(), values)).map((y) => y.data())),
      );
      expect(await fused, kind).toEqual(await apart);
    }
  });
}
