// Variables, optimizers and the random stream under jit.

import fc from 'fast-check';
import * as gw from 'gradwire';
import { adam, sgd } from 'gradwire/nn';
import { expect, test } from 'vitest';
import { costOf, onCpu, useEngine } from '../support/engine.js';
import { expectThrow, noise, range } from '../support/values.js';
import { eagerly, expectSame, expectValues, ints, read, seeded } from './support.js';

useEngine();

const underTape = (f) => {
  const jitted = gw.jit(f);
  return (...args) => new gw.GradientTape().record(() => jitted(...args));
};
const WRAPS = [
  ['replayed', gw.jit],
  ['without passes', (f) => gw.jit(f, { passes: false })],
  ['under a tape', underTape],
  ['nested', (f) => gw.jit(gw.jit(f))],
];

test.each(WRAPS)('%s, reads and updates happen in program order', async (_, wrap) => {
  const v = gw.variable(1);
  const f = wrap((x) => {
    const [before, doubled] = [v.clone(), v.mul(2)];
    v.assignAdd(x);
    const between = v.mul(2);
    v.assign(v.mul(10));
    v.assign(v);
    return [before, doubled, between, v.clone(), v];
  });
  const [held, first] = [v.clone(), f(gw.scalar(2))];
  v.assignAdd(1);
  const second = f(gw.scalar(3));
  await expectValues([held, first, second], [1, [1, 2, 6, 30, 340], [31, 62, 68, 340, 340]]);
  expect(first[4]).toBe(v);
});

test.each(WRAPS)('%s, variables may be swapped, passed twice, or share their bytes', async (_, wrap) => {
  const swap = wrap((a, b) => {
    const old = a.clone();
    a.assign(b);
    b.assign(old);
  });
  const grow = wrap((a, b, by) => [a.assignAdd(by), b.assignAdd(a.reverse()), by.add(0)][2]);
  const start = gw.tensor([1, 2]);
  const [a, b, c] = [start, start, [5, 6]].map((initial) => gw.variable(initial));
  await expectValues(
    [grow(a, b, a.clone()), a, b, start],
    [
      [1, 2],
      [2, 4],
      [5, 4],
      [1, 2],
    ],
  );
  for (let turn = 0; turn < 3; turn++) swap(a, c);
  swap(b, b);
  grow(b, b, start);
  await expectValues(
    [a, b, c],
    [
      [5, 6],
      [12, 12],
      [2, 4],
    ],
  );
});

test('a cache is updated in place', async () => {
  const [rows, bytes] = [1024, 4 * 2 ** 20];
  const cache = gw.variable(gw.zeros([rows, rows]));
  const append = gw.jit((row, at) => cache.assign(cache.sliceUpdate(row, at)));
  const { deviceBytes } = await costOf(() => {
    for (const i of range(3)) gw.tidy(() => append(gw.fill([1, rows], i + 1), ints(i)));
    return gw.sync();
  });
  expect(deviceBytes).toBeLessThan(bytes / 2);
  const snapshot = cache.clone();
  append(gw.ones([1, rows]), ints(3));
  await expectValues(
    [snapshot, cache].map((x) => x.slice([0, 9], [5, 1]).flatten()),
    [
      [1, 2, 3, 0, 0],
      [1, 2, 3, 1, 0],
    ],
  );
  gw.dispose([cache, snapshot]);
});

test.each(WRAPS)('%s, variables of the first trace start as they would eagerly', async (_, wrap) => {
  const run = (wrap) => {
    let weights, scale;
    const f = wrap((x) => {
      const noisy = x.dropout(0.5);
      weights ??= gw.variable(gw.randomNormal([4]).add([1, 2, 3, 4]));
      weights.assignAdd(noisy);
      scale ??= gw.variable(weights.mul(x));
      return scale.mul(gw.randomUniform([4]));
    });
    return seeded(() => [f(gw.tensor([1, 2, 3, 4])), weights, scale, gw.randomUniform([4])]);
  };
  await expectSame(run(wrap), run(eagerly));
});

test('a later trace may create no variable', () => {
  const f = gw.jit((x) => gw.variable(x).neg(), { name: 'step' });
  f(gw.ones([1]));
  expectThrow(() => f(gw.ones([2])), 'FAILED_PRECONDITION', /step may create variables only in its first/);
});

test('a variable that was disposed is refused', () => {
  const v = gw.variable(1);
  const f = gw.jit(() => v.neg());
  f();
  v.dispose();
  expectThrow(f, 'FAILED_PRECONDITION', /was disposed/);
});

function training(wrap, optimizer) {
  const variables = [[4, 8], [8], [8, 3]].map((shape, i) => gw.variable(noise(shape, i + 1).tensor));
  const [w1, b, w2] = variables;
  const lossOf = (x, labels) =>
    gw
      .sparseSoftmaxCrossEntropyWithLogits(labels, x.matMul(w1).add(b).relu().dropout(0.25).matMul(w2))
      .mean();
  const step = wrap((x, labels) => optimizer.minimize(() => lossOf(x, labels), variables));
  const take = (i) => gw.tidy(() => step(noise([6, 4], i + 9).tensor, ints(0, 1, 2, i % 3, 1, 0)));
  return { variables, step, take };
}

test.each([
  ['adam', () => adam({ learningRate: 0.05 })],
  ['sgd', () => sgd({ learningRate: 0.05, momentum: 0.9 })],
])('twenty steps of %s equal eager ones, with a new rate and then new state', async (_, make) => {
  const train = (wrap, optimizer = make()) => {
    const { variables, take } = training(wrap, optimizer);
    const losses = range(20).map((i) => {
      if (i === 8) optimizer.learningRate = 0.01;
      if (i === 15) optimizer.dispose();
      return take(i);
    });
    return [gw.stack(losses), variables];
  };
  await expectSame(
    seeded(() => train(gw.jit)),
    seeded(() => train(eagerly)),
  );
});

test('a step is one message and one trace, whatever its rate, which must be a number', async () => {
  const optimizer = adam();
  const { step, take } = training(gw.jit, optimizer);
  await take(0).item();
  optimizer.learningRate = 0.5;
  expect([(await costOf(() => take(1).item())).messages, step.traceCount]).toEqual([1, 1]);
  expectThrow(() => (optimizer.learningRate = NaN), 'INVALID_ARGUMENT', /learningRate/);
});

test.each(WRAPS)('%s, random ops draw what eager ones do', async (_, wrap) => {
  const draw = () => [gw.randomUniform([4]), gw.randomUniform([4]), gw.randomUniform([4], 0, 1, null, 5)];
  const run = (f) => read(seeded(() => [f(), gw.randomUniform([4]), f(), seeded(f)]));
  const [first, between, second, again] = await run(wrap(draw));
  expect([first, between, second, again]).toEqual(await run(draw));
  expect(new Set([...first, between, ...second].map(String)).size).toBe(6);
});

test('a random program with variables gives the same under jit as eagerly', () => {
  const flipped = (x) => x.reshape([2, 2]).transpose().flatten();
  const STEPS = {
    add: (x, y) => x.add(y).mod(97),
    scale: (x, _, __, n) => x.mul(n).sub(0),
    flip: flipped,
    alias: (x) => x.clone(),
    fill: (_, __, ___, n) => gw.fill([4], n).mul(2),
    upload: (x, _, __, n) => gw.tensor([n, 1, 2, 3]).neg().abs().add(x),
    product: (x, y) =>
      x
        .reshape([2, 2])
        .matMul(y.reshape([2, 2]))
        .flatten()
        .mod(97),
    draw: () => gw.randomUniformInt([4], 0, 9).toFloat(),
    gather: (x, y) => x.gather(y.toInt().mod(4)),
    read: (_, __, v) => v.clone(),
    assign: (x, _, v) => (v.assign(x), x),
    assignAdd: (x, _, v) => (v.assignAdd(x.mod(7)), v.mod(97)),
    turn: (x, _, v) => (v.assign(flipped(v)), x),
    patch: (x, _, v, n) => (v.assign(v.sliceUpdate(x.slice(0, 2), ints(n))), x),
    cond: (x, y, v) =>
      gw.cond(
        x.sum().greater(y.sum()),
        () => (v.assign(y), x),
        () => v.add(y).mod(97),
      ),
    scan: (x, y, v) =>
      gw.scan((sum, each) => (v.assignAdd(1), [sum.add(each), sum.add(v).max()]), x, y)[1].mod(97),
  };
  const step = fc.tuple(fc.constantFrom(...Object.keys(STEPS)), fc.nat(3), fc.nat(20), fc.nat(2), fc.nat(2));
  const passes = fc.dictionary(
    fc.constantFrom('deadCode', 'commonSubexpressions', 'constantFolding', 'algebra', 'fusion'),
    fc.boolean(),
  );
  const property = async (steps, keptBits, passes, isNested) => {
    const run = (wrap) => {
      const start = gw.tensor([1, 2, 3, 4]);
      const variables = [start, start, [5, 6, 7, 8]].map((initial) => gw.variable(initial));
      const f = wrap((...values) => {
        for (const [name, back, other, v, n] of steps)
          values.push(
            STEPS[name](
              values.at(-1 - (back % values.length)),
              values[other % values.length],
              variables[v],
              n,
            ),
          );
        return values.filter((_, i) => (keptBits >> i) & 1);
      });
      return read(
        seeded(() => gw.tidy(() => [range(3).map((i) => f(start, variables[i].clone())), variables])),
      );
    };
    const jitted = (f) => gw.jit(isNested ? gw.jit(f) : f, { passes });
    expect(await run(jitted)).toEqual(await run(eagerly));
  };
  const programs = fc.array(step, { maxLength: 12, size: 'max' });
  const numRuns = Number(process.env.GRADWIRE_RUNS ?? (onCpu ? 300 : 15));
  return fc.assert(fc.asyncProperty(programs, fc.nat(), passes, fc.boolean(), property), {
    seed: 5,
    numRuns,
  });
});
