import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectThrow, range } from '../support/values.js';

useEngine();

function watching(tensors, options) {
  const tape = new gw.GradientTape(options);
  tape.watch(tensors);
  return tape;
}

test('a persistent tape gives many gradients, of intermediates too', async () => {
  const x = gw.scalar(3);
  const tape = watching(x, { persistent: true });
  const y = tape.record(() => x.mul(x));
  const z = tape.record(() => y.mul(y));
  expect(await arraysOf([...tape.gradient(z, [x, y]), tape.gradient(y, x)])).toEqual([108, 18, 6]);
  tape.dispose();
  expectThrow(() => tape.gradient(y, x), 'FAILED_PRECONDITION', /disposed/);
});

test('a tape that is not persistent refuses a second gradient', () => {
  const x = gw.scalar(3);
  const tape = watching(x);
  const y = tape.record(() => x.exp());
  tape.gradient(y, x);
  expectThrow(() => tape.gradient(y, x), 'FAILED_PRECONDITION', /persistent: true/);
});

test('a refused call does not spend the tape', async () => {
  const x = gw.tensor([1, 2]);
  const tape = watching(x);
  const y = tape.record(() => x.mul(3));
  expectThrow(() => tape.gradient(y, x, { outputGradients: [1, 2, 3] }), 'INVALID_ARGUMENT', /\[2\].*\[3\]/);
  expectThrow(() => tape.gradient(y, [5]), 'INVALID_ARGUMENT', /sources must be tensors/);
  expect(await tape.gradient(y, x).array()).toEqual([3, 3]);
});

test('a source that is named twice gets its gradient twice, in tensors of their own', async () => {
  const [x, y] = [gw.scalar(3), gw.scalar(5)];
  const tape = watching([x, y]);
  const [first, second] = tape.gradient(
    tape.record(() => x.mul(x).add(x.mul(y))),
    [x, x],
  );
  expect(await first.item()).toBe(11);
  first.dispose();
  expect(await second.item()).toBe(11);
});

test('one persistent tape takes three orders of itself', async () => {
  const x = gw.scalar(3);
  const tape = watching(x, { persistent: true });
  const orders = tape.record(() =>
    range(3).reduce((all) => [...all, tape.gradient(all.at(-1), x)], [x.mul(x).mul(x)]),
  );
  expect(await arraysOf(orders)).toEqual([27, 27, 18, 6]);
});

test('an enclosing tape records the backward pass, through a variable too', async () => {
  const x = gw.variable(2);
  const [outer, inner] = [new gw.GradientTape(), new gw.GradientTape()];
  const slope = outer.record(() =>
    inner.gradient(
      inner.record(() => x.pow(3)),
      x,
    ),
  );
  expect(await arraysOf([slope, outer.gradient(slope, x)])).toEqual([12, 12]);
});

test('an unconnected, unwatched or whole-number source gets null, or zeros on request', async () => {
  const [x, unconnected, unwatched, whole] = [
    gw.scalar(1),
    gw.ones([2, 2]),
    gw.scalar(2),
    gw.scalar(2, 'int32'),
  ];
  const tape = watching([x, unconnected, whole], { persistent: true });
  const y = tape.record(() => x.mul(unwatched).mul(whole));
  expect(tape.gradient(y, [unconnected, unwatched, whole])).toEqual([null, null, null]);
  expect(await tape.gradient(y, unconnected, { unconnected: 'zero' }).array()).toEqual([
    [0, 0],
    [0, 0],
  ]);
});

test('several targets are summed, each from its own output gradient', async () => {
  const x = gw.tensor([1, 2]);
  const tape = watching(x);
  const targets = tape.record(() => [x.square(), x.sum(), x]);
  expect(await tape.gradient(targets, x, { outputGradients: [[10, 100], 0.5, null] }).array()).toEqual([
    21.5, 401.5,
  ]);
});

test('gradients are nested as the sources are', async () => {
  const sources = {
    layer: { w: gw.variable(2) },
    rest: [gw.variable(3)],
    map: new Map([['b', gw.variable(4)]]),
  };
  const tape = new gw.GradientTape();
  const y = tape.record(() => sources.layer.w.mul(sources.rest[0]).mul(sources.map.get('b')));
  const { layer, rest, map } = tape.gradient(y, sources);
  expect(await arraysOf([layer.w, rest[0], map.get('b')])).toEqual([12, 8, 6]);
});

test('identityN passes each gradient by itself', async () => {
  const xs = [gw.scalar(1), gw.scalar(2)];
  const tape = watching(xs);
  expect(await arraysOf(tape.gradient(tape.record(() => gw.identityN(xs))[1], xs))).toEqual([null, 1]);
});

test('ops that are not differentiable, stopGradient and a pause all stop the gradient', () => {
  const x = gw.tensor([1.5, 2.5]);
  const tape = watching(x, { persistent: true });
  const stopped = tape.record(() => [
    x.floor(),
    x.stopGradient(),
    x.toInt().toFloat(),
    tape.pause(() => x.exp()),
  ]);
  expect(stopped.map((y) => tape.gradient(y, x))).toEqual([null, null, null, null]);
});

test('only trainable variables are watched without being asked', async () => {
  const [frozen, trained] = [gw.variable(2, false), gw.variable(3)];
  const gradientsWith = (tape) =>
    arraysOf(
      tape.gradient(
        tape.record(() => frozen.mul(trained)),
        [frozen, trained],
      ),
    );
  expect(await gradientsWith(new gw.GradientTape())).toEqual([null, 2]);
  expect(await gradientsWith(watching(frozen, { watchVariables: false }))).toEqual([3, null]);
});

test('an op sees a variable as it was, and every use counts towards its gradient', async () => {
  const w = gw.variable([3]);
  const tape = new gw.GradientTape();
  const y = tape.record(() => {
    const before = w.square();
    w.assign([10]);
    return before.add(w.square());
  });
  w.assignAdd([1]);
  expect(await arraysOf([y, tape.gradient(y, w), w])).toEqual([[109], [26], [11]]);
});

test('a tape keeps what it saved past a tidy and a dispose, and then frees it', async () => {
  const w = gw.variable([1, 2]);
  const before = gw.memory().numTensors;
  const [tape, x] = [new gw.GradientTape(), gw.tensor([3, 4])];
  const y = tape.record(() => gw.tidy(() => w.mul(x).square().sum()));
  x.dispose();
  const gradient = tape.gradient(y, w);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before + 2);
  expect(await gradient.array()).toEqual([18, 64]);
});

test('record refuses an async function, and stops recording after an error', () => {
  const x = gw.variable(1);
  const tape = new gw.GradientTape();
  expectThrow(() => tape.record(async () => x.exp()), 'INVALID_ARGUMENT', /promise/);
  expectThrow(() => tape.record(() => x.reshape([2])), 'INVALID_ARGUMENT', /^reshape/);
  expect(tape.gradient(x.exp(), x)).toBeNull();
});

test('a chain of 20,000 ops overflows no stack', async () => {
  const chain = (x) => range(20_000).reduce((y) => y.add(1), x);
  const { value, grad } = gw.valueAndGrad(chain)(0);
  expect(await arraysOf([value, grad])).toEqual([20_000, 1]);
});

test('grad does not confuse an argument with the same tensor closed over', async () => {
  const x = gw.scalar(3);
  expect(
    await gw
      .grad((y) => y.mul(x))(x)
      .item(),
  ).toBe(3);
  expect(await arraysOf(gw.grads((a, b) => a.mul(b.square()))([x, x]))).toEqual([9, 18]);
  expect(
    await gw
      .grad((a) => a.mul(gw.grad((b) => a.add(b))(a)))(x)
      .item(),
  ).toBe(1);
});

test('nested grads with respect to one variable keep their levels apart', async () => {
  const w = gw.variable(3);
  expect(
    await gw
      .grad((a) => a.mul(gw.grad((b) => a.add(b))(a)))(w)
      .item(),
  ).toBe(1);
  expect(
    await gw
      .grad(() => w.square())(w)
      .item(),
  ).toBe(6);
});

test('grads gives zeros for an input that is not used', async () => {
  expect(await arraysOf(gw.grads((a) => a.mul(2))([1, [1, 2]]))).toEqual([2, [0, 0]]);
});

test.each([
  [false, false, [24, 15, 6, 24, 15, 6, 24, 15, 6], [12, 12, 12, 15, 15, 15, 18, 18, 18]],
  [false, true, [18, 15, 12, 18, 15, 12, 18, 15, 12], [12, 15, 18, 12, 15, 18, 12, 15, 18]],
  [true, false, [24, 24, 24, 15, 15, 15, 6, 6, 6], [6, 6, 6, 15, 15, 15, 24, 24, 24]],
  [true, true, [18, 18, 18, 15, 15, 15, 12, 12, 12], [6, 15, 24, 6, 15, 24, 6, 15, 24]],
])("matMul transposed %s and %s has TensorFlow's exact gradients", async (transposeA, transposeB, da, db) => {
  const inputs = [gw.range(1, 10), gw.range(9, 0)].map((x) => x.reshape([3, 3]));
  const gradients = gw.grads((a, b) => a.matMul(b, transposeA, transposeB))(inputs);
  expect(await arraysOf(gradients.map((gradient) => gradient.flatten()))).toEqual([da, db]);
});

test('the slopes of tanh and sigmoid keep their digits where they level off', async () => {
  expect((await gw.grad(gw.tanh)(12).item()) * Math.cosh(12) ** 2).toBeCloseTo(1, 4);
  expect((await gw.grad(gw.sigmoid)(25).item()) * Math.exp(25)).toBeCloseTo(1, 4);
});
