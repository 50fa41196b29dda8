import fc from 'fast-check';
import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { runCheck } from '../conformance/check.mjs';
import { allCases } from '../graph/cases.js';
import { costOf, onCpu, useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();

const random = (shape, seed = 97) => noise(shape, seed).tensor;

/** What vmap must equal. */
const looped =
  (f, axes) =>
  (...args) => {
    const size = args.map((x, i) => x.shape[axes[i]]).find((each) => each !== undefined);
    const results = range(size).map((at) =>
      [f(...args.map((x, i) => (axes[i] === null ? x : x.gather(at, axes[i]))))].flat(),
    );
    return results[0].map((_, i) => gw.stack(results.map((each) => each[i])));
  };

async function expectAlike(got, wanted, tolerance = 1e-4) {
  expect(got.map(({ shape, dtype }) => [shape, dtype])).toEqual(
    wanted.map(({ shape, dtype }) => [shape, dtype]),
  );
  for (const [i, y] of got.entries()) await expectClose(y, await wanted[i].data(), tolerance);
}

const isFloat = ({ dtype }) => dtype === 'float32';
const total = (ys) => gw.addN(ys.filter(isFloat).map((y) => y.sin().sum()));

async function checkMapped(f, args, inAxes, isDifferentiable = true) {
  const [mapped, loop] = [(...xs) => [gw.vmap(f, { inAxes })(...xs)].flat(), looped(f, inAxes)];
  await expectAlike(mapped(...args), loop(...args));
  if (isDifferentiable)
    await expectAlike(...[mapped, loop].map((g) => gw.grads((...xs) => total(g(...xs)))(args)));
}

// Between them, these and their gradients reach every primitive but the branches and loops.
const cases = allCases.filter(
  ({ error, inputs }, i) => !error && inputs.length > 0 && (onCpu || i % 60 === 0),
);

test.each(cases.map((each, i) => [each.name, each, i]))(
  '%s is mapped as by a loop',
  async (_, testCase, number) => {
    let [f, args] = [];
    await runCheck(
      gw,
      testCase,
      'value',
      (own) =>
        (...xs) => (([f, args] = [own, xs]), own(...xs)),
    );
    const withGradients = (...xs) => {
      const ys = [f(...xs)].flat();
      return ys.some(isFloat) && xs.some(isFloat)
        ? [...ys, ...gw.grads((...zs) => total([f(...zs)].flat()))(xs)]
        : ys;
    };
    // Each case maps another choice of its arguments, whose second example is reversed along its first axis.
    const choice = 1 + (number % (2 ** args.length - 1));
    const inAxes = args.map((_, i) => ((choice >> i) & 1 ? 0 : null));
    const batch = args.map((x, i) =>
      inAxes[i] === null ? x : gw.stack([x, x.rank > 0 && isFloat(x) ? x.reverse(0) : x, x]),
    );
    await checkMapped(withGradients, batch, inAxes, false);
  },
);

// prettier-ignore
const STEPS = {
  tanh: (a, b) => a.mul(b).tanh(),
  product: (a, b) => a.matMul(b, true).div(3),
  fold: (a, b) => a.sub(b.max(0)).add(a.cumsum(1).mean()),
  join: (a, b) => gw.concat([a.transpose(), b], 1).index(':', '::-2'),
  gather: (a, b) => a.gather(b.argMax(1)),
  update: (a, b) => a.sliceUpdate(b.index(':1', '1:'), [b.index(0).argMax(), 1]),
  scatter: (a, b) => a.unsortedSegmentSum(b.argMin(0), 3),
  norm: (a, b) => a.layerNorm(b.index(0), b.index(1), { epsilon: 0.1 }),
  cond: (a, b) => gw.cond(a.sum().greater(0), () => a.sum().sqrt().mul(b), () => b.sub(a)),
  scan: (a, b) => gw.scan((h, row) => [h.mul(row).add(b.index(0)).sin(), h], b.index(1), a, { reverse: true })[1],
  custom: (a, b) => gw.customGrad((x, y, save) => (save([y]), { value: x.add(y), gradFunc: (dy, [kept]) => [dy.mul(kept), dy.mul(x)] }))(a, b),
  recompute: (a, b) => gw.recompute(() => a.matMul(b).sin())(),
  jit: (a, b) => gw.jit((x) => x.mul(b).cos())(a),
  vmap: (a, b) => gw.vmap((row, column) => row.mul(column).add(b.index(0)), { inAxes: [0, 1], outAxes: 1 })(a, b),
  grad: (a, b) => gw.grad((x) => x.matMul(b).sin().sum())(a),
  jvp: (a, b) => gw.jvp((x) => x.softmax(), [a], [b]).tangent,
};

test('random programs are mapped as by a loop, with their gradients', async () => {
  const steps = fc.array(fc.tuple(fc.constantFrom(...Object.keys(STEPS)), fc.nat(9), fc.nat(9)), {
    minLength: 1,
    maxLength: 5,
  });
  const axes = fc
    .array(fc.constantFrom(null, 0, 1, 2), { minLength: 3, maxLength: 3 })
    .filter((all) => all.some((axis) => axis !== null));
  const property = fc.asyncProperty(steps, axes, fc.boolean(), async (program, inAxes, isJitted) => {
    const f = (...xs) =>
      program
        .reduce(
          (values, [name, a, b]) => [
            ...values,
            STEPS[name](...[a, b].map((i) => values.at(-1 - (i % values.length)))),
          ],
          xs,
        )
        .slice(-2);
    const args = inAxes.map((axis, i) =>
      random(axis === null ? [3, 3] : [3, 3].toSpliced(axis, 0, 4), [97, 131, 173][i]),
    );
    await checkMapped(f, args, inAxes);
    if (!isJitted) return;
    using jitted = gw.jit(gw.vmap(f, { inAxes }));
    await expectAlike(...[jitted, looped(f, inAxes)].map((g) => gw.grads((...xs) => total(g(...xs)))(args)));
  });
  await fc.assert(property, {
    seed: 3,
    numRuns: Number(process.env.GRADWIRE_RUNS || 100) * (onCpu ? 2 : 0.1),
  });
});

describe('a loop whose examples end at different turns', () => {
  const halved = (x) =>
    gw.whileLoop(
      ([y]) => y.greater(1),
      ([y, n]) => [y.div(2), n.add(1)],
      [x, 0],
    );

  test('gives each its own result, and its own tangent', async () => {
    const x = gw.tensor([0.5, 3, 100]);
    await checkMapped(halved, [x], [0], false);
    await expectClose(
      gw.jvp(
        gw.vmap((y) => halved(y)[0]),
        [x],
        [[1, 1, 1]],
      ).tangent,
      [1, 1 / 4, 1 / 128],
    );
  });

  test('does not fail at the checks of one that has ended', async () => {
    const table = gw.tensor([1, 10, 100]);
    const sumFrom = (start) =>
      gw.whileLoop(
        ([i]) => i.less(3),
        ([i, sum]) => [i.add(1), sum.add(table.gather(i))],
        [start, 0],
      )[1];
    expect(
      await gw
        .vmap(sumFrom)(Int32Array.of(0, 2, 3))
        .array(),
    ).toEqual([111, 100, 0]);
  });
});

test('a branch that an example does not take cannot fail it, but one that it takes does', async () => {
  const table = gw.tensor([1, 10]);
  const lookUp = gw.vmap((i) =>
    gw.cond(
      i.less(2),
      () => table.gather(i),
      () => gw.scalar(-1),
    ),
  );
  expect(await lookUp(Int32Array.of(5, 1, 0)).array()).toEqual([-1, 10, 1]);
  expect(await lookUp(Int32Array.of(5, 7)).array()).toEqual([-1, -1]);
  await expectRejection(lookUp(Int32Array.of(5, -1)).data(), 'INVALID_ARGUMENT', /-1 is out of range/);
});

describe('random numbers', () => {
  const distinct = async (x) => new Set(await x.data()).size;
  const inScan = () => gw.scan((h) => [h, gw.randomUniform([2])], 0, null, { length: 2 })[1];

  test.each([
    ['an op', () => gw.randomUniform([4])],
    ['a scan', inScan],
    [
      'a branch',
      (x) =>
        gw.cond(
          x.equal(0),
          () => gw.randomUniform([4]),
          () => gw.ones([4]),
        ),
    ],
    ['a jitted function', gw.jit(() => gw.randomUniform([4]))],
    ['a vmap', () => gw.vmap(() => gw.randomUniform([]))(gw.zeros([4]))],
  ])('in %s differ for each example and each call', async (_, f) => {
    for (const mapped of [gw.vmap(f), gw.jit(gw.vmap(f))])
      expect(await distinct(gw.concat([0, 1].map(() => mapped(gw.zeros([3])))))).toBe(24);
  });

  test('with a seed are shared, and with a key each are those of that key', async () => {
    expect(await distinct(gw.vmap(() => gw.randomUniform([4], 0, 1, 'float32', 7))(gw.zeros([3])))).toBe(4);
    const draw = (key) => [
      gw.randomNormal([5], 0, 1, 'float32', key),
      gw.splitKey(key, 3),
      gw.randomPermutation(6, { seed: key }),
    ];
    await checkMapped(draw, [gw.splitKey(7, 4)], [0], false);
  });

  test.each([
    ['recompute', gw.recompute((x) => x.dropout(0.5))],
    ['scan', (x) => gw.scan((h) => [h.dropout(0.5)], x, null, { length: 1 })[0]],
  ])('are drawn again alike for the gradient of %s', async (_, drop) => {
    const ones = gw.ones([4, 16]);
    const ofMapped = (f) => (x) => Object.values(gw.valueAndGrad(f)(x));
    const forms = [
      ofMapped(gw.vmap(drop)),
      ofMapped(gw.jit(gw.vmap(drop))),
      gw.jit(ofMapped(gw.vmap(drop))),
      gw.vmap(ofMapped(drop)),
    ];
    for (const f of forms) {
      const [value, gradient] = f(ones);
      expect(await gradient.array()).toEqual(await value.array());
    }
    // A Jacobian's rows are all of one draw.
    const offDiagonal = (x) => {
      let value;
      const matrix = gw.jacobian((y) => (value = gw.keep(drop(y))))(x);
      return matrix.sub(gw.diag(value)).abs().max();
    };
    for (const f of [offDiagonal, gw.jit(offDiagonal)]) expect(await f(gw.ones([16])).item()).toBe(0);
  });
});

test('arguments and results may be nested, each with its axis', async () => {
  const f = ({ x, rate }, [y], name) => ({ sum: x.add(y).mul(rate), same: y, name });
  const options = { inAxes: [{ x: -1, rate: null }, null, 0], outAxes: { sum: 1, same: null, name: 0 } };
  const { sum, same, name } = gw.vmap(f, options)(
    {
      x: [
        [1, 2, 3],
        [4, 5, 6],
      ],
      rate: 2,
    },
    [gw.tensor([10, 20])],
    'a',
  );
  expect([await sum.array(), await same.array(), name]).toEqual([
    [
      [22, 24, 26],
      [48, 50, 52],
    ],
    [10, 20],
    'a',
  ]);
  expect(gw.vmap((x) => x.sum())(gw.zeros([0, 3])).shape).toEqual([0]);
});

test('what cannot be mapped is refused', () => {
  const [x, variable] = [gw.ones([2, 3]), gw.variable([0, 0, 0])];
  expectThrow(() => gw.vmap(gw.add)(x, gw.ones([3])), 'INVALID_ARGUMENT', /vmap: .*sizes \[2, 3\]/);
  expectThrow(() => gw.vmap(gw.add)(x, 1), 'INVALID_ARGUMENT', /scalar.*null/);
  expectThrow(() => gw.vmap(gw.add, { inAxes: [0] })(x, x), 'INVALID_ARGUMENT', /1 entries.*2 arguments/);
  expectThrow(() => gw.vmap(gw.neg, { inAxes: null })(x), 'INVALID_ARGUMENT', /no argument is mapped/);
  expectThrow(() => gw.vmap(gw.neg, { outAxes: null })(x), 'INVALID_ARGUMENT', /differs among the examples/);
  expectThrow(() => gw.vmap(gw.neg, { in_axes: 0 }), 'INVALID_ARGUMENT', /in_axes/);
  expectThrow(
    () => gw.vmap((row) => variable.assign(row))(x),
    'FAILED_PRECONDITION',
    /differs among the examples/,
  );
});

test("a user's kernel is mapped by its rule, or else one example at a time", async () => {
  const define = (batch) =>
    gw.defineOp({
      name: 'twice',
      inputs: ['x'],
      output: ([x]) => ({ shape: x.shape }),
      wgsl: 'fn compute(i: i32) -> f32 { return 2.0 * x[i]; }',
      fallback: ([x]) => x.mul(2),
      gradient: (dy) => dy.mul(2),
      batch,
    });
  const ruled = define(([x]) => ruled(x));
  for (const twice of [define(), ruled]) await checkMapped((x) => twice(x), [random([3, 4])], [1]);
  expect(
    (
      await costOf(() =>
        gw
          .vmap((x) => ruled(x))(random([20, 4]))
          .data(),
      )
    ).dispatches,
  ).toBeLessThan(4);
});

test('the gradients of each example of a model take as many kernels for any batch', async () => {
  const model = nn.sequential([nn.conv2d(1, 2, 3), nn.maxPool2d(2), nn.flatten(), nn.dense(8, 3)]);
  const ofExample = (x, label) =>
    Object.values(
      gw.grad(() => nn.losses.crossEntropy(label.expandDims(), model.call(x.expandDims())))(
        model.parameters(),
      ),
    );
  const batchOf = (size) => [random([size, 6, 6, 1]), gw.range(0, size, 1, 'int32').mod(3)];
  await checkMapped(ofExample, batchOf(3), [0, 0], false);
  const costFor = async (size) =>
    (await costOf(() => gw.read(() => gw.vmap(ofExample)(...batchOf(size))))).dispatches;
  expect(await costFor(40)).toBeLessThanOrEqual((await costFor(4)) + 2);
});
