import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectThrow, noise } from '../support/values.js';
import runs from './keras-steps.json';

useEngine();

describe.each([false, true])('with jit %s', (isJitted) => {
  test.each(runs)("20 steps of $name with $options match Keras's", async ({ name, options, start, end }) => {
    const [w, b] = start.map((value) => gw.variable(value));
    const { schedule, args } = options.learningRate ?? {};
    using optimizer = nn[name](schedule ? { learningRate: nn.schedules[schedule](...args) } : options);
    const step = () => optimizer.minimize(() => w.pow(4).sum().add(b.square()), { w, b });
    using jitted = gw.jit(step);
    for (let i = 0; i < 20; i++) (isJitted ? jitted : step)().dispose();
    await expectClose(gw.concat([w, b.reshape([1])]), end);
    expect(jitted.traceCount).toBe(Number(isJitted));
  });
});

test('a weight decay spares the variables that it is told to', async () => {
  const variables = [gw.variable([[1]]), gw.variable([1])];
  using optimizer = nn.adamW({ learningRate: 0.5, weightDecay: 0.5, decays: ({ rank }) => rank > 1 });
  optimizer.applyGradients([[[0]], [0]], variables);
  expect(await arraysOf(variables)).toEqual([[[0.75]], [1]]);
});

test('clipping keeps the nesting, and leaves small and zero gradients alone', async () => {
  const clipped = nn.clipByGlobalNorm({ a: gw.tensor([3]), b: [gw.tensor([4]), null] }, 2.5);
  await expectClose(gw.concat([clipped.a, clipped.b[0]]), [1.5, 2]);
  expect(clipped.b[1]).toBeNull();
  for (const value of [0, 0.5])
    expect(await nn.clipByGlobalNorm([gw.scalar(value)], 1)[0].item()).toBe(value);
});

test('a schedule owns the learning rate', () => {
  const optimizer = nn.sgd({ learningRate: nn.schedules.cosine(1, 10) });
  expectThrow(() => (optimizer.learningRate = 1), 'FAILED_PRECONDITION', /schedule/);
  expectThrow(() => nn.schedules.piecewise([5, 5], [1, 2, 3]), 'INVALID_ARGUMENT', /must rise/);
});

test.each([
  ['adam', {}, 2],
  ['adamW', {}, 2],
  ['sgd', { momentum: 0.9, nesterov: true }, 0],
  ['rmsprop', { momentum: 0.9 }, 0],
  ['rmsprop', { centered: true }, 0],
])(
  'the step of %s is one kernel for a variable and its state, and works in place',
  async (name, options, shared) => {
    const variables = [1, 2, 3].map((seed) => gw.variable(noise([100, 100 + seed], seed).tensor));
    const gradients = variables.map(({ shape }, seed) => noise(shape, seed + 4).tensor);
    using optimizer = nn[name](options);
    optimizer.applyGradients(gradients, variables);
    const cost = await costOf(() => optimizer.applyGradients(gradients, variables));
    // One more checks the gradients. Adam has two besides, which compute the step size and count the step.
    expect(cost.dispatches).toBe(variables.length + 1 + shared);
    expect(cost.deviceBytes).toBeLessThan(variables[0].size);
  },
);

test('applyGradients skips a null and a frozen variable, and takes a new learning rate', async () => {
  const variables = { a: gw.variable([1]), b: gw.variable([1]), frozen: gw.variable([1], false) };
  const optimizer = nn.sgd({ learningRate: 0.5 });
  optimizer.applyGradients({ a: [1], b: null, frozen: [1] }, variables);
  optimizer.learningRate = 0.25;
  optimizer.applyGradients({ a: [1], b: null, frozen: [1] }, variables);
  expect(await arraysOf(Object.values(variables))).toEqual([[0.25], [1], [1]]);
});

test('a step that is refused changes nothing', async () => {
  const [a, b, optimizer] = [gw.variable([1, 2]), gw.variable([3], true, 'bias'), nn.adam()];
  expectThrow(
    () =>
      optimizer.applyGradients(
        [
          [1, 1],
          [1, 1],
        ],
        [a, b],
      ),
    'INVALID_ARGUMENT',
    /bias has shape \[1\]/,
  );
  expectThrow(
    () => optimizer.applyGradients([[1, 1]], [a, b]),
    'INVALID_ARGUMENT',
    /1 gradients for 2 variables/,
  );
  expectThrow(() => optimizer.minimize(() => a.sum(), [a.clone()]), 'INVALID_ARGUMENT', /only variables/);
  expectThrow(() => optimizer.minimize(() => a.sum(), [b]), 'FAILED_PRECONDITION', /none of the variables/);
  expectThrow(() => nn.adam({ beta1: 1 }), 'INVALID_ARGUMENT', /^adam: beta1/);
  expect(await arraysOf([a, b])).toEqual([[1, 2], [3]]);
});
