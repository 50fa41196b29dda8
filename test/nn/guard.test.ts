// A step that would spoil the weights is left out whole, and somebody is told.

import * as gw from 'gradwire';
import { saveWeights } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { costOf, useEngine, withFreshEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, expectThrow, range } from '../support/values.js';

useEngine();

const MODES = Object.entries({ eagerly: (f) => f, 'under jit': gw.jit });
const OPTIMIZERS = Object.entries({
  sgd: () => nn.sgd({ momentum: 0.9 }),
  adam: () => nn.adam(),
  'clipped adamW': () => nn.adamW({ globalClipNorm: 1 }),
  rmsprop: () => nn.rmsprop({ centered: true, momentum: 0.5 }),
});
const onesVariable = (shape) => gw.tidy(() => gw.variable(gw.ones(shape)));
const weightsOf = (model) => arraysOf(Object.values(model.parameters()));

describe.each(MODES)('%s', (_, run) => {
  test.each(OPTIMIZERS)('%s leaves out a step whose gradient is NaN under a finite loss', async (_, make) => {
    const train = async (targets) => {
      const [w, other, optimizer] = [gw.variable([0]), gw.variable([1]), make()];
      const step = run((target) =>
        optimizer.minimize(() => w.sub(target()).square().sqrt().add(other.square()).sum(), { w, other }),
      );
      const outcomes = [];
      for (const target of targets)
        outcomes.push(
          await step(target)
            .item()
            .catch(({ message }) => message),
        );
      return { outcomes, values: await arraysOf([w, other]) };
    };
    const good = () => 5;
    const own = (await train([good])).values[0];
    const [clean, spoiled] = [await train([good, good]), await train([good, () => own, good])];
    expect(spoiled.outcomes[1]).toMatch(
      /the gradient of w is NaN, which is not finite. The step was left out/,
    );
    expect(spoiled.values).toEqual(clean.values);
    await gw.sync();
  });

  test('a bad value is found wherever it lies, among more gradients than one dispatch checks', async () => {
    const sizes = range(30).map((i) => [1, 5, 7, 1003, 40_001][i % 5]);
    const [variables, optimizer] = [
      sizes.map((size) => gw.variable(gw.zeros([size]))),
      nn.sgd({ learningRate: 1 }),
    ];
    const step = run((gradients) => optimizer.applyGradients(gradients, variables));
    for (const [which, at, value] of [
      [0, 0, NaN],
      [17, 6, -Infinity],
      [28, 1002, Infinity],
      [29, 20_000, NaN],
      [29, 40_000, NaN],
    ]) {
      const arrays = sizes.map((size) => new Float32Array(size).fill(1));
      arrays[which][at] = value;
      step(arrays.map((array) => gw.tensor(array)));
      await expectRejection(
        gw.sync(),
        'INVALID_ARGUMENT',
        `^sgd: the gradient of variable ${which} is ${value}`,
      );
    }
    expect(await gw.concat(variables).abs().max().item()).toBe(0);
    // What the failed steps left in memory past the end of a gradient is not its own.
    step(sizes.map((size) => gw.ones([size])));
    expect(await gw.concat(variables).max().item()).toBe(-1);
  });

  test('a huge gradient is taken if its update is finite, and refused if not', async () => {
    const apply = (optimizer, gradient) => {
      const w = gw.variable([0, 0]);
      run((g) => optimizer.applyGradients([g], [w]))(gw.fill([2], gradient));
      return w;
    };
    await expectClose(apply(nn.sgd({ learningRate: 1e-30 }), 3e38), [-3e8, -3e8]);
    for (const optimizer of [nn.adam(), nn.rmsprop(), nn.sgd({ learningRate: 1e20 })]) {
      const w = apply(optimizer, 1e20);
      await expectRejection(w.data(), 'INVALID_ARGUMENT', /is past .*, so its update would not be finite/);
      expect(await w.array()).toEqual([0, 0]);
    }
    await expectClose(apply(nn.adam({ globalClipNorm: 1, learningRate: 1 }), 1e30), [-1, -1], 1e-4);
  });

  test('the next read that depends on a variable reports a step that nobody saw fail', async () => {
    const [table, optimizer] = [gw.variable([1, 2]), nn.sgd({ learningRate: 1 })];
    const step = run((id) => optimizer.minimize(() => table.gather(id).sum(), [table]));
    for (const id of [...range(40).map(() => 7), 0]) step(gw.tensor(Int32Array.of(id))).dispose();
    expect(await gw.add(1, 2).item()).toBe(3);
    await expectRejection(
      table.mul(2).data(),
      'INVALID_ARGUMENT',
      /^gather: the index 7.*has its earlier value/s,
    );
    await gw.sync().catch(() => {});
    expect(await table.array()).toEqual([0, 2]);
  });

  test('one step that finds no room for one update changes no variable', () =>
    withFreshEngine({ memoryBudget: 7 * 2 ** 20 }, async () => {
      const variables = [[3], [2 ** 20], [5]].map((shape) => onesVariable(shape));
      // While this shares the large variable's memory, an update needs memory of its own.
      const copy = variables[1].clone();
      const assign = run(() => gw.tidy(() => model.assign(variables.map((each) => each.add(1)))));
      const model = Object.assign(new (class extends nn.Module {})(), variables);
      const firsts = () => gw.read(() => gw.concat(variables.map((each) => each.slice(0, 1))));
      assign();
      await expectRejection(gw.sync(), 'RESOURCE_EXHAUSTED', /budget/);
      expect(await firsts()).toEqual(Float32Array.of(1, 1, 1));
      copy.dispose();
      assign();
      expect(await firsts()).toEqual(Float32Array.of(2, 2, 2));
    }));

  test('Adam trains once there is memory for its state, which its first step did not find', () =>
    withFreshEngine({ memoryBudget: 24 * 2 ** 20 }, async () => {
      const [w, optimizer] = [onesVariable([2 ** 20]), nn.adam({ learningRate: 0.25 })];
      const ballast = onesVariable([3 * 2 ** 20]);
      await gw.sync();
      const step = run(() => optimizer.minimize(() => w.square().mean().mul(1e6), [w]));
      await expectRejection(step().item(), 'RESOURCE_EXHAUSTED', /budget/);
      ballast.dispose();
      expect(await step().item()).toBe(1e6);
      await expectClose(w.slice(0, 2), [0.75, 0.75]);
    }));
});

test('fit rejects at a NaN gradient, with the weights and the moving statistics as they were', async () => {
  const model = nn.sequential([
    nn.batchNorm(1),
    nn.dense(1, 1, { kernelInitializer: nn.initializers.zeros }),
  ]);
  const before = await weightsOf(model);
  const loss = (y, outputs) => nn.losses.meanSquaredError(y, outputs).sqrt();
  await expectRejection(
    nn.fit(model, { x: [[1], [3]], y: [[0], [0]] }, { loss, optimizer: nn.adam() }),
    'INVALID_ARGUMENT',
    /^fit: the gradient of \d\.\w+ is NaN, which is not finite, in step 0 of epoch 0/,
  );
  expect(await weightsOf(model)).toEqual(before);
  await gw.sync();
});

test("fit rejects where the weights fit in memory and Adam's state does not", () =>
  withFreshEngine({ memoryBudget: 14 * 2 ** 20 }, async () => {
    const model = nn.dense(1024, 1024, { kernelInitializer: nn.initializers.zeros });
    const data = { x: gw.ones([1, 1024]), y: gw.ones([1, 1024]) };
    const options = { loss: nn.losses.meanSquaredError, optimizer: nn.adam() };
    await expectRejection(nn.fit(model, data, options), 'RESOURCE_EXHAUSTED', /budget/);
  }));

test('a loss or a scheduled rate that is not finite changes nothing', async () => {
  const w = gw.variable([1]);
  const infinite = nn.sgd().minimize(() => w.sum().add(Infinity), [w]);
  await expectRejection(infinite.item(), 'INVALID_ARGUMENT', /^sgd: the loss is Infinity/);
  const scheduled = nn.sgd({ learningRate: (step) => gw.div(1, step) }).minimize(() => w.sum(), [w]);
  await expectRejection(scheduled.item(), 'INVALID_ARGUMENT', /^sgd: the learning rate is Infinity/);
  expect(await w.array()).toEqual([1]);
});

test('with no epsilon, a gradient of zero moves nothing', async () => {
  for (const optimizer of [nn.adam({ epsilon: 0 }), nn.rmsprop({ epsilon: 0 })]) {
    const w = gw.variable([1]);
    optimizer.applyGradients([[0]], [w]);
    expect(await w.array()).toEqual([1]);
  }
});

test('the loss of minimize has the gradient of the loss', async () => {
  const w = gw.variable(3);
  const slope = gw.grad((x) => nn.sgd().minimize(() => w.mul(x).square(), [w]))(2);
  expect(await slope.item()).toBe(2 * 3 * 3 * 2);
});

test('the guard is one more dispatch, and jitted steps need no read between them', async () => {
  const [variables, optimizer] = [[2, 3, 4].map((size) => onesVariable([size])), nn.sgd()];
  const gradients = variables.map(({ size }) => gw.tensor(range(size)));
  const step = gw.jit(() => optimizer.applyGradients(gradients, variables));
  step();
  const cost = await costOf(() => (range(10).forEach(() => step()), gw.sync()));
  expect(cost).toMatchObject({ dispatches: 10 * (3 + 1), messages: 1 });
});

test('a save reports an assignment that was left out, and writes nothing', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'gradwire-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const w = gw.variable([1, 2]);
  w.assignSub(w.gather([5]));
  const save = () => saveWeights(join(folder, 'w.safetensors'), { w });
  await expectRejection(save(), 'INVALID_ARGUMENT', /gather: the index 5/);
  expect(readdirSync(folder)).toEqual([]);
  await save();
  expect(readdirSync(folder)).toEqual(['w.safetensors']);
});

test('a variable that is listed twice is refused', () => {
  const w = gw.variable([1], true, 'w');
  expectThrow(() => nn.sgd().applyGradients([[1], [2]], [w, w]), 'INVALID_ARGUMENT', /w is listed twice/);
});

test.each([
  [1e20, 1],
  [3e38, 1],
  [3e38, 1e-3],
  [1e-25, 1e-30],
  [1, 1e-30],
])('gradients of %d are clipped to a norm of %d', async (value, limit) => {
  const clipped = nn.clipByGlobalNorm([gw.fill([3], value), gw.scalar(-value)], limit);
  await expectClose(clipped[0], [limit / 2, limit / 2, limit / 2]);
  await expectClose(clipped[1], -limit / 2);
});

test("a jitted function's constants are made again after they found no memory", () =>
  withFreshEngine({ memoryBudget: 6 * 2 ** 20 }, async () => {
    const ballast = onesVariable([2 ** 20]);
    await gw.sync();
    const total = gw.jit((x) => x.mul(new Float32Array(2 ** 20).fill(2)).sum());
    await expectRejection(total(gw.scalar(1)).item(), 'RESOURCE_EXHAUSTED', /budget/);
    ballast.dispose();
    expect(await total(gw.scalar(1)).item()).toBe(2 ** 21);
  }));
