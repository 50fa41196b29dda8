import * as gw from 'gradwire';
import * as debug from 'gradwire/debug';
import * as nn from 'gradwire/nn';
import { expect, test, vi } from 'vitest';
import { options, useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, expectThrow } from '../support/values.js';

useEngine();

const passing = { copyIn: (x) => x, copyOut: (x) => x, execute: ({ inputs, run }) => run(inputs) };

/** Runs every primitive on each of two components. */
const pairs = {
  copyIn: (x) => [x, x],
  copyOut() {
    throw new gw.GradwireError('UNIMPLEMENTED', 'unwrap a pair');
  },
  execute({ inputs, run }) {
    const [left, right] = [0, 1].map((side) => run(inputs.map((pair) => pair[side])));
    return left.map((x, i) => [x, right[i]]);
  },
};

test('a name must be complete and free, and a device that is refused is disposed', () => {
  const dispose = vi.fn();
  using first = debug.registerDevice('Custom:A', passing);
  expect(first.name).toBe('custom:a');
  expectThrow(() => debug.registerDevice('a', { ...passing, dispose }), 'INVALID_ARGUMENT', /like "custom:/);
  for (const name of ['CUSTOM:A', 'cpu'])
    expectThrow(() => debug.registerDevice(name, { ...passing, dispose }), 'ALREADY_EXISTS', /already/);
  expectThrow(
    () => debug.registerDevice('custom:b', { dispose }),
    'INVALID_ARGUMENT',
    /copyIn: expected a function/,
  );
  expect(dispose).toHaveBeenCalledTimes(4);
  expectThrow(() => gw.ones([1]).to('custom:b'), 'NOT_FOUND', /custom:b/);
});

test('an op follows a custom input, unless it is placed or pinned, and never joins two custom devices', async () => {
  using a = debug.registerDevice('custom:a', passing);
  using b = debug.registerDevice('custom:b', { ...passing, pin: (op) => op === 'matMul' });
  const m = gw.tensor2d([1, 2, 3, 4], [2, 2]);
  const [onA, onB] = [m.to(a.name), m.to(b.name)];
  const physical = (work) => gw.withDevice(options.device, work);
  const products = [
    m.matMul(onA),
    physical(() => m.matMul(onA)),
    physical(() => m.matMul(onB)),
    onA.to(b.name).matMul(m),
  ];
  expect(products.map(({ device }) => device)).toEqual([a.name, options.device, b.name, b.name]);
  for (const product of products) expect([...(await product.data())]).toEqual([7, 10, 15, 22]);
  expect(onB.add(1).device).toBe(options.device);
  expectThrow(() => onA.matMul(onB), 'INVALID_ARGUMENT', /^matMul: .*custom:a and custom:b/);
});

test('a variable stays on its device, wherever it is assigned', async () => {
  using a = debug.registerDevice('custom:a', passing);
  const [custom, physical] = [gw.withDevice(a.name, () => gw.variable(0)), gw.variable(0)];
  gw.withDevice(options.device, () => custom.assign(111));
  gw.withDevice(a.name, () => physical.assignAdd(custom));
  expect([custom.device, custom.clone().device, physical.device]).toEqual([a.name, a.name, options.device]);
  expect(await arraysOf([custom, physical])).toEqual([111, 111]);
});

test('derivatives of any order flow through it and back, in both modes and through loops', async () => {
  using a = debug.registerDevice('custom:a', passing);
  const cube = (x) => x.to(a.name).pow(3);
  const doubled = (x) => gw.scan((state) => [state.mul(2), state], x.to(a.name), null, { length: 3 })[0];
  const x = gw.scalar(2);
  const results = [gw.grad(cube)(x), gw.grad(gw.grad(cube))(x), gw.grad(doubled)(x)];
  expect(results.map(({ device }) => device)).toEqual(results.map(() => options.device));
  expect(await arraysOf([...results, gw.jvp(cube, [x], [gw.scalar(1)]).tangent])).toEqual([12, 12, 8, 12]);
});

test('fit on it gives what it gives without it, and leaks nothing', async () => {
  using a = debug.registerDevice('custom:a', passing);
  const train = async (device) => {
    gw.setSeed(1);
    using model = gw.withDevice(device, () => nn.dense(1, 1));
    using optimizer = nn.sgd({ momentum: 0.5 });
    const data = { x: [[1], [2], [3]], y: [[2], [4], [6]] };
    const reports = await nn.fit(model, data, {
      loss: nn.losses.meanSquaredError,
      optimizer,
      epochs: 3,
      batchSize: 2,
    });
    return reports.at(-1).training.loss;
  };
  const before = gw.memory().numTensors;
  expect(await train(a.name)).toBeCloseTo(await train(options.device), 4);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('values are opaque, and devices nest', async () => {
  using inner = debug.registerDevice('custom:inner', pairs);
  using outer = debug.registerDevice('custom:outer', pairs);
  const [one, two, three] = [1, 2, 3].map((value) => gw.scalar(value));
  const tripled = outer.wrap([inner.wrap([one, two], one), three], one).mul(3);
  const [left, right] = outer.unwrap(tripled);
  expect(await arraysOf([...inner.unwrap(left), right])).toEqual([3, 6, 9]);
  await expectRejection(tripled.data(), 'UNIMPLEMENTED', /unwrap a pair/);
  expectThrow(() => inner.unwrap(tripled), 'INVALID_ARGUMENT', /not one on custom:outer/);
});

test('a value is released with its tensor, and a disposed device refuses its tensors', () => {
  const release = vi.fn();
  const a = debug.registerDevice('custom:a', { ...passing, release });
  const before = gw.memory().numTensors;
  const y = gw.tidy(() => gw.withDevice(a.name, () => gw.tensor([1, 2]).exp()));
  expect([release.mock.calls.length, gw.memory().numTensors - before]).toEqual([1, 1]);
  a.dispose();
  expectThrow(() => y.neg(), 'FAILED_PRECONDITION', /custom:a, which was disposed/);
  y.dispose();
  expect([release.mock.calls.length, gw.memory().numTensors - before]).toEqual([2, 0]);
});

test.each([
  [{ execute: () => [] }, /^neg: the execute of custom:a must give an array of 1 for Neg/],
  [
    { execute: ({ run }) => run([gw.ones([5])]) },
    /^neg: in custom:a, run takes tensors .* \[float32 \[2\]\]/,
  ],
  [{ copyOut: (x) => x.sum() }, /^to: the copyOut of custom:a gave Tensor float32 \[\]/],
])('a device that breaks its contract is named, and the engine goes on', async (broken, message) => {
  using a = debug.registerDevice('custom:a', { ...passing, ...broken });
  expectThrow(() => gw.ones([2]).to(a.name).neg().to(options.device), 'INVALID_ARGUMENT', message);
  await gw.sync();
});
