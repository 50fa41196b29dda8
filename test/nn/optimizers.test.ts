import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectThrow, noise } from '../support/values.js';
import runs from './keras-steps.json';

useEngine();

test.each(runs)("20 steps of $name with $options match Keras's", async ({ name, options, start, end }) => {
  const w = gw.variable(start);
  using optimizer = nn[name](options);
  for (let step = 0; step < 20; step++) optimizer.minimize(() => w.pow(4).sum(), { w }).dispose();
  await expectClose(w, end);
});

test("Adam's step is one kernel for a variable and both its moments, and works in place", async () => {
  const variables = [1, 2, 3].map((seed) => gw.variable(noise([100, 100], seed).tensor));
  const gradients = variables.map((_, seed) => noise([100, 100], seed + 4).tensor);
  using optimizer = nn.adam();
  optimizer.applyGradients(gradients, variables);
  const cost = await costOf(() => optimizer.applyGradients(gradients, variables));
  // Two more compute the step size and count the step.
  expect(cost.dispatches).toBe(variables.length + 2);
  expect(cost.deviceBytes).toBeLessThan(variables[0].size);
});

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
