import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectThrow } from '../support/values.js';

useEngine();

test('jvp gives a value and a tangent, nested as the result is, with zeros where unconnected', async () => {
  const { value, tangent } = gw.jvp(
    (a, b) => ({ product: a.mul(b), others: [gw.ones([2])] }),
    [4, 5],
    [2, 3],
  );
  expect(await arraysOf([value.product, tangent.product, tangent.others[0]])).toEqual([20, 22, [0, 0]]);
});

test('jvp refuses tangents of another count or shape', () => {
  expectThrow(() => gw.jvp(gw.exp, [1], []), 'INVALID_ARGUMENT', /^jvp: the tangents must have 1 entry/);
  expectThrow(() => gw.jvp(gw.exp, [[1, 2]], [[1]]), 'INVALID_ARGUMENT', /\[2\].*\[1\]/);
});

test('watching a tensor again adds to its tangent', async () => {
  using accumulator = new gw.ForwardAccumulator();
  const x = gw.scalar(1);
  for (const tangent of [3, 10, 11]) accumulator.watch(x, tangent);
  const y = accumulator.record(() => x.mul(3));
  expect(await arraysOf(accumulator.jvp([x, y, gw.scalar(0)]))).toEqual([24, 72, null]);
});

test("an outer accumulator sees an inner one's arithmetic, and not the reverse", async () => {
  const [outer, inner, x] = [new gw.ForwardAccumulator(), new gw.ForwardAccumulator(), gw.scalar(1.1)];
  outer.watch(x, 1);
  inner.watch(x, 1);
  const y = outer.record(() => inner.record(() => x.pow(3.5)));
  await expectClose(inner.jvp(y), 3.5 * 1.1 ** 2.5);
  await expectClose(outer.jvp(inner.jvp(y)), 3.5 * 2.5 * 1.1 ** 1.5);
  expect(inner.jvp(outer.jvp(y))).toBeNull();
});

test('the two modes nest in every order, through a rule that forward mode has to derive', async () => {
  const f = (x) =>
    gw
      .stack([x, gw.scalar(0)])
      .softmax()
      .gather(0);
  const forward = (g) => (x) => gw.jvp(g, [x], [1]).tangent;
  const s = 1 / (1 + Math.exp(-0.7));
  for (const first of [forward, gw.grad]) {
    for (const second of [forward, gw.grad]) {
      for (const third of [forward, gw.grad]) {
        await expectClose(third(second(first(f)))(0.7), s * (1 - s) * (1 - 6 * s + 6 * s * s), 1e-4);
      }
    }
  }
});

test('a tangent is freed with its primal, so a long run takes no more memory', () => {
  using accumulator = new gw.ForwardAccumulator();
  let x = gw.tensor([1, 2]);
  accumulator.watch(x, [1, 1]);
  const before = gw.memory().numTensors;
  for (let step = 0; step < 50; step++) {
    using previous = x;
    x = accumulator.record(() => gw.tidy(() => previous.sin().add(1)));
  }
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before + 1);
});

test('jacobian, hessian and hvp', async () => {
  const cubic = (x) => x.gather(0).square().mul(x.gather(1));
  expect(
    await gw
      .jacobian((x) => x.outerProduct([1, 10]))([2, 3])
      .array(),
  ).toEqual([
    [
      [1, 0],
      [10, 0],
    ],
    [
      [0, 1],
      [0, 10],
    ],
  ]);
  expect(await gw.hessian(cubic)([2, 3]).array()).toEqual([
    [6, 4],
    [4, 0],
  ]);
  expect(await arraysOf(gw.hvp(cubic, [[2, 3]], [[1, 10]]))).toEqual([[46, 4]]);
});
