// What is left after calls, failures and the end of an engine.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test } from 'vitest';
import { options, useEngine, withFreshEngine } from '../support/engine.js';
import { expectRejection, expectThrow, range } from '../support/values.js';
import { expectValues, int, ints, MODES, read } from './support.js';

useEngine();
afterAll(gw.shutdown);

const MIB = 2 ** 20;
const BAD_INDEX = ['INVALID_ARGUMENT', /^gather: the index 7/];

test.each([true, false])('with passes %s, a bad label leaves the variables as they were', async (passes) => {
  const train = async (labels) => {
    const [w, optimizer] = [gw.variable([[1, 2, 3]]), adam({ learningRate: 0.1 })];
    const lossOf = (label) => gw.sparseSoftmaxCrossEntropyWithLogits(label, w).sum();
    const step = gw.jit((label) => optimizer.minimize(() => lossOf(label), [w]), { passes });
    const losses = labels.map((label) => step(Int32Array.of(label)));
    return [
      await Promise.all(losses.map((loss) => loss.item().catch(({ message }) => message.split('\n')[0]))),
      await w.array(),
    ];
  };
  const [losses, weights] = await train([0, 1]);
  const message = 'sparseSoftmaxCrossEntropyWithLogits: the label 9 is out of range for 3 classes';
  expect(await train([0, 9, 1])).toEqual([losses.toSpliced(1, 0, message), weights]);
  await gw.sync();
});

test('a failure reaches only the results that depend on it', async () => {
  const f = gw.jit((x, i) => [x.gather(i).add(x), x.neg(), x.mul(2)]);
  const [bad, ...good] = f(gw.tensor([1, 2]), ints(0, 7));
  await expectRejection(bad.data(), ...BAD_INDEX);
  const [fromBad, fine] = gw.jit((a, b) => [a.add(b), b.neg()])(bad, good[0]);
  await expectRejection(fromBad.data(), ...BAD_INDEX);
  await expectValues(
    [...good, fine].map((x) => x.sum()),
    [-3, 6, 3],
  );
  await gw.sync();
});

test.each([
  ['an index', (x) => x.gather(int(7)), /^gather/],
  ['a constant', () => gw.tensor([1, NaN]).checkNumerics(), /^checkNumerics/],
  [
    'a branch',
    (x) =>
      gw.cond(
        true,
        () => void x.gather(int(7)),
        () => {},
      ),
    /^gather/,
  ],
  ['a loop', (x) => gw.scan((_, i) => [null, x.gather(i)], null, ints(0, 7)), /^gather/],
])('the check of %s is never dead code', async (_, check, message) => {
  const f = gw.jit((x) => void check(x));
  for (let turn = 0; turn < 2; turn++) {
    f(gw.tensor([1, 2]));
    await expectRejection(gw.sync(), 'INVALID_ARGUMENT', message);
  }
});

describe.each(MODES)('%s', (_, wrap) => {
  test('a failed predicate fails every result, and assigns nothing', async () => {
    const [count, table] = [gw.variable(0), gw.tensor([true, true])];
    const counted = (x) => (count.assignAdd(1), x);
    const branch = wrap((i) =>
      gw.cond(
        table.gather(i),
        () => [counted(i), i.neg()],
        () => [i, i],
      ),
    );
    const loop = wrap((i) => [
      gw.whileLoop(
        (j) => table.gather(j),
        (j) => counted(j.add(7)),
        i,
      ),
    ]);
    for (const result of [...branch(int(7)), ...loop(int(0))]) {
      await expectRejection(result.data(), ...BAD_INDEX);
      result.dispose();
    }
    await expectValues([count.clone(), branch(int(1))[0], count], [0, 1, 1]);
    await gw.sync();
  });

  test('one bad turn of thousands fails what follows from it, and its update is left out', async () => {
    const [total, table] = [gw.variable(0), gw.tensor([1, 2])];
    const step = ([sum, turns], i, value = table.gather(i)) => (
      total.assignAdd(value),
      [[sum.add(value), turns.add(1)], value]
    );
    const indices = ints(...range(2000).map((i) => (i === 1500 ? 7 : 1)));
    const [[sum, turns], values] = wrap((xs) => gw.scan(step, [0, 0], xs))(indices);
    for (const result of [sum, values]) await expectRejection(result.data(), ...BAD_INDEX);
    await expectValues([turns, total], [2000, 3998]);
    await gw.sync();
  });
});

/** Calls of every kind on a vector, some of which fail. They leave only the variable. */
function workout(x, variable) {
  const closed = x.add(1);
  const loops = (y) => {
    const [last, ys] = gw.scan((h, row) => [h.mul(row).add(closed), h], y, gw.stack([y, y]));
    return gw.cond(
      last.sum().greater(0),
      () => ys.sum(0),
      () => last.add(new Float32Array(x.size)),
    );
  };
  const failing = (y) =>
    gw.cond(
      y.gather(int(-1)).greater(0),
      () => y,
      () => y.neg(),
    );
  const functions = [
    (y) => [y, y, closed, variable.assign(y.add(new Float32Array(x.size)))],
    loops,
    gw.grad(loops),
    (y) =>
      gw.jvp(
        (z) =>
          gw.whileLoop(
            ([i]) => i.less(2),
            ([i, h]) => [i.add(1), h.mul(z)],
            [0, z],
          ),
        [y],
        [y],
      ),
    (y) => gw.scan((h) => [failing(h), h], y, null, { length: 2 }),
    (y) =>
      gw.whileLoop(
        (h) => failing(h).sum().less(0),
        (h) => h,
        y,
      ),
    (y) => [closed.add([1, 2]), y],
    (y) => gw.scan((h) => [h.add(closed).add(new Float32Array(x.size)).sum()], y, null, { length: 1 }),
    gw.grad((y) =>
      gw.cond(
        true,
        () =>
          gw.whileLoop(
            () => false,
            (h) => h.add(closed),
            y,
          ),
        () => closed,
      ),
    ),
  ];
  let thrown = 0;
  for (const f of functions) {
    const jitted = gw.jit(f);
    const taped = (y) => gw.grad((z) => (jitted(z), z))(y);
    for (const call of [f, jitted, jitted, taped]) {
      try {
        gw.tidy(() => void call(x));
      } catch {
        thrown++;
      }
    }
    jitted.dispose();
  }
  closed.dispose();
  return thrown;
}

test('nothing leaks on the page or on the device, after errors either', () =>
  withFreshEngine({}, async () => {
    const x = gw.tensor(new Float32Array(1024).fill(1));
    const variable = gw.variable(x);
    const sizes = [];
    for (let turn = 0; turn < 6; turn++) {
      const before = gw.memory();
      expect([workout(x, variable), gw.memory()]).toEqual([12, before]);
      await expectRejection(gw.sync(), 'INVALID_ARGUMENT', /^gather/);
      sizes.push((await gw.stats()).deviceBytes);
    }
    expect(sizes.at(-1)).toBe(sizes[2]);
  }));

test('a function that is forgotten frees what it has captured', () =>
  withFreshEngine({}, async () => {
    gw.tidy(() => void gw.jit((x) => x.add([1, 2]))(gw.ones([2])));
    expect(gw.memory().numTensors).toBe(1);
    for (let turn = 0; turn < 100 && gw.memory().numTensors > 0; turn++) await sleep(10).then(globalThis.gc);
    expect(gw.memory().numTensors).toBe(0);
  }));

test.each([
  [
    'a kernel',
    (x) =>
      x
        .broadcastTo([MIB / 2])
        .cumsum()
        .max(),
  ],
  [
    "a scan's results",
    (x) => gw.scan(() => [null, x.broadcastTo([MIB / 8])], null, null, { length: 4 })[1].sum(),
  ],
  [
    "a loop's state",
    (x) =>
      gw
        .whileLoop(
          (y) => y.max().less(1),
          (y) => y.add(x),
          gw.zeros([MIB / 2]),
        )
        .sum(),
  ],
])('no memory for %s spares the variables, and the next call works', (_, compute) =>
  withFreshEngine({ memoryBudget: 10 * MIB }, async () => {
    const [total, hog] = gw.tidy(() => [gw.variable(0), gw.variable(gw.ones([2 * MIB]))]);
    const f = gw.jit((x, y = compute(x)) => (total.assignAdd(y), y));
    await expectRejection(f(gw.scalar(1)).item(), 'RESOURCE_EXHAUSTED', /more bytes/);
    hog.dispose();
    await expectValues([f(gw.scalar(1)), total], [MIB / 2, MIB / 2]);
  }),
);

test('shutdown ends an endless loop, and a compilation', async () => {
  const endless = gw.jit((x) =>
    gw.whileLoop(
      (y) => y.greater(-1),
      (y) => y.abs(),
      x,
    ),
  );
  await endless.compile([gw.scalar(1)]);
  const waiting = [endless(gw.scalar(1)).data(), gw.jit(gw.neg).compile([gw.scalar(1)])];
  const cancelled = waiting.map((promise) => expect(promise).rejects.toMatchObject({ code: 'CANCELLED' }));
  await sleep(100);
  await gw.shutdown();
  await Promise.all(cancelled);
});

test.each([
  ['shutdown', () => gw.shutdown().then(() => gw.init(options))],
  ['resetDevice', () => gw.resetDevice(options.device)],
])('after %s a function is traced again, unless it closes over an old tensor', async (_, end) => {
  const closed = gw.tensor([1, 2]);
  const [fresh, constant, old] = [(x) => x.add([1, 2]), () => gw.tensor([1, 2]), (x) => x.add(closed)].map(
    (f) => gw.jit(f),
  );
  const before = read([fresh, constant, old].map((f) => f(gw.ones([2]))));
  expect((await before).flat()).toEqual([2, 3, 1, 2, 2, 3]);
  await end();
  await expectValues(
    [fresh(Float32Array.of(2, 2)), constant(gw.ones([2]))],
    [
      [3, 4],
      [1, 2],
    ],
  );
  expectThrow(() => old(gw.ones([2])), 'FAILED_PRECONDITION', /shut down|was reset/);
  for (const f of [fresh, constant, old]) f.dispose();
  await gw.sync();
});
