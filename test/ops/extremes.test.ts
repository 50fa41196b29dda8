// Values and sizes at which an op once went wrong without a word, or took the process down.

import * as gw from 'gradwire';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow } from '../support/values.js';

useEngine();

test.each([1e20, 6e37, 1e-25, 1e-36])('no norm of values near %d overflows or underflows', async (size) => {
  const x = gw.tensor([3 * size, -4 * size, 0]);
  await expectClose(x.norm().div(size), 5);
  await expectClose(x.norm(3).div(size), Math.cbrt(91));
  await expectClose(
    gw
      .stack([x, gw.tensor([0, 1, 0])])
      .euclideanNorm(1)
      .div([size, 1]),
    [5, 1],
  );
  await expectClose(gw.grad((y) => y.norm())(x), [0.6, -0.8, 0]);
});

test('a norm keeps zero, Infinity and NaN', async () => {
  const rows = gw.tensor([0, 0, Infinity, 1, NaN, 1], [3, 2]);
  expect(await rows.norm(2, 1).array()).toEqual([0, Infinity, NaN]);
});

test.each(['floorDiv', 'mod'])('an int32 %s by zero is a late failure', async (name) => {
  const x = gw.tensor(Int32Array.of(7, 8));
  const divide = (divisor) => gw[name](x, divisor);
  for (const result of [divide(0), divide(Int32Array.of(2, 0)), gw.jit(divide)(Int32Array.of(0, 2))])
    await expectRejection(result.data(), 'INVALID_ARGUMENT', `^${name}: int32 division by zero`);
  expect(await divide(Int32Array.of(2, -3)).array()).toEqual(name === 'mod' ? [1, -1] : [3, -3]);
});

test.each(
  Object.entries({
    resizeBilinear: () => gw.image.resizeBilinear(gw.ones([2, 2, 1]), [1e8, 1e8]),
    resizeNearestNeighbor: () => gw.image.resizeNearestNeighbor(gw.ones([2, 2, 1]), [1e8, 1e8]),
    split: () => gw.split(gw.zeros([2 ** 30]), 2 ** 30),
    unstack: () => gw.unstack(gw.zeros([2 ** 26])),
    jacobian: () => gw.jacobian((x) => x.broadcastTo([2 ** 26]))(1),
  }),
)('%s refuses a size that would fill the heap', (name, call) =>
  expectThrow(call, 'RESOURCE_EXHAUSTED', `^${name}: .*limit`),
);

test('a wide image becomes a tall one without a square one on the way', async () => {
  const tall = gw.image.resizeBilinear(gw.ones([1, 40_000, 1]), [40_000, 1]);
  expect(await tall.sum().item()).toBe(40_000);
});

describe('a derivative that would be missing is refused', () => {
  test('that of whole numbers, unless they stand beside a float', async () => {
    const [f, ints] = [(x) => x.toFloat().square().sum(), Int32Array.of(1, 0)];
    for (const transform of [
      gw.grad,
      gw.valueAndGrad,
      gw.jacobian,
      gw.hessian,
      (g) => (x) => gw.jvp(g, [x], [[1, 1]]),
    ])
      expectThrow(
        () => transform(f)(ints),
        'INVALID_ARGUMENT',
        /only floats and complex numbers have derivatives, not int32/,
      );
    const [ofTable] = gw.grads((table, ids) => table.gather(ids).sum())([[5, 6, 7], ints]);
    expect(await ofTable.array()).toEqual([1, 1, 0]);
  });

  test.each(Object.entries({ eagerly: (f) => f, 'under jit': gw.jit }))(
    '%s, that of a variable which customGrad closes over',
    async (_, run) => {
      const w = gw.variable(3, true, 'w');
      const scaled = (use) =>
        run(gw.customGrad((x) => ({ value: x.mul(use(w)), gradFunc: (dy) => dy.mul(7) })));
      const ofW = (f) => {
        const tape = new gw.GradientTape();
        return tape.gradient(
          tape.record(() => f(gw.scalar(2)).add(w)),
          w,
        );
      };
      expectThrow(() => ofW(scaled(gw.square)), 'FAILED_PRECONDITION', /closes over the variable "w"/);
      expect(await ofW(scaled(gw.stopGradient)).item()).toBe(1);
      expect(await gw.grad(scaled(gw.square))(2).item()).toBe(7);
    },
  );
});

test.each([1e18, 1e20, 1e30])('layerNorm and rmsNorm of values near %d', async (scale) => {
  for (const length of [2, 6, 4096]) {
    const signs = Array.from({ length }, (_, i) => (i % 2 ? 1 : -1));
    await expectClose(gw.rmsNorm(gw.mul(signs, scale)), signs, 1e-5);
    await expectClose(gw.layerNorm(gw.add(signs, 3).mul(scale)), signs, 1e-5);
  }
});
