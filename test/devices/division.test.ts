// WGSL lets a quotient be 2.5 units in the last place off. Software adapters are exact, so this makes one that is not.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { engineOnOwnDevice } from '../support/dawn-device.js';
import { noise, range } from '../support/values.js';

/** Each `/` whose divisor is no whole number or constant. */
const DIVISIONS = /\/(?!=|\s*\(?(\d+\b(?!\.)|[A-Z_]{2}))/g;

/** Multiplies each float dividend by `skew`. A division is one of floats if it still compiles then. */
function skewDivisions(device, skew) {
  const [createModule, createPipeline] = [device.createShaderModule, device.createComputePipelineAsync].map(
    (method) => method.bind(device),
  );
  const compiles = (code) => {
    device.pushErrorScope('validation');
    createModule({ code });
    return device.popErrorScope().then((error) => !error);
  };
  const sources = new WeakMap();
  device.createShaderModule = ({ code }) => {
    const module = createModule({ code });
    sources.set(module, code);
    return module;
  };
  device.createComputePipelineAsync = async ({ layout, compute }) => {
    let code = sources.get(compute.module);
    const skewedAt = (at) => `${code.slice(0, at)}*${skew}f${code.slice(at)}`;
    const places = [...code.matchAll(DIVISIONS)].map(({ index }) => index).reverse();
    const areFloats = await Promise.all(places.map((at) => compiles(skewedAt(at))));
    for (const at of places.filter((_, i) => areFloats[i])) code = skewedAt(at);
    return createPipeline({ layout, compute: { module: createModule({ code }) } });
  };
}

const plainQuotient = gw.defineOp({
  name: 'plainQuotient',
  inputs: ['a', 'b'],
  output: ([a]) => ({ shape: a.shape }),
  wgsl: 'fn compute(i: i32) -> f32 { return a[i] / b[i]; }',
});

test.each([
  ['low', 1 - 2 ** -23, 'register'],
  ['high', 1 + 2 ** -23, 'workgroup'],
])('a quotient that a float holds is exact, on a divider that is %s', async (_, skew, kernels) => {
  await engineOnOwnDevice({ kernels, alter: (device) => skewDivisions(device, skew) });
  expect(await plainQuotient(gw.tensor([41]), gw.tensor([41])).item()).not.toBe(1);

  const scaleOf = (i) => (i % 2 ? -1 : 1) * 2 ** ((i % 101) - 50);
  const divisors = Float32Array.from(range(90_000), (i) => ((i % 300) * 13 + 1) * scaleOf(i));
  const quotients = Float32Array.from(range(90_000), (i) => Math.floor(i / 300) * 7 + 1);
  const dividends = divisors.map((divisor, i) => divisor * quotients[i]);
  const results = gw.jit((a, b) => [a.div(b), a.divNoNan(b), a.floorDiv(b), a.mod(b).abs()]);
  const [a, b] = [gw.tensor(dividends), gw.tensor(divisors)];
  const countWrong = async (x, expected) =>
    (await x.data()).filter((value, i) => value !== expected[i]).length;
  const expected = [quotients, quotients, quotients, new Float32Array(90_000)];
  expect(await Promise.all(results(a, b).map((x, i) => countWrong(x, expected[i])))).toEqual([0, 0, 0, 0]);

  // Any other quotient is the nearest float too.
  const [x, y] = [noise([20_000], 1), noise([20_000], 2)];
  expect(
    await countWrong(
      x.tensor.div(y.tensor),
      x.data.map((value, i) => value / y.data[i]),
    ),
  ).toBe(0);
  const big = 2 ** 127;
  const edges = gw.div([big, big, 0, 1, 0, Infinity, 1, NaN], [big, 0.25, 3, 0, 0, 2, Infinity, 1]);
  expect(await edges.array()).toEqual([1, Infinity, 0, Infinity, NaN, Infinity, 0, NaN]);

  const ones = gw.ones([1, 1, 41, 1]);
  const pooled = (images) => images.avgPool([1, 41], 1, 'valid');
  const exact = {
    mean: [ones.mean(), 1],
    avgPool: [pooled(ones), 1],
    largeAvgPool: [gw.ones([1, 41, 41, 1]).avgPool(41, 1, 'valid'), 1],
    avgPoolGradient: [gw.grad((images) => pooled(images).mul(41).sum())(ones), 1],
    softmax: [gw.ones([4]).softmax(), 0.25],
    pow: [gw.pow(2, -2), 0.25],
    layerNorm: [gw.layerNorm(gw.fill([41], 1e6)), 0],
    resize: [
      gw.image
        .cropAndResize(gw.range(0, 5).reshape([1, 1, 5, 1]), [[0, 0, 1, 1]], [0], [1, 5])
        .sub(gw.range(0, 5).reshape([5, 1])),
      0,
    ],
  };
  for (const [name, [tensor, value]] of Object.entries(exact))
    expect([...new Set(await tensor.data())], name).toEqual([value]);
});
