import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, expectThrow, range } from '../support/values.js';

useEngine();

/** Queues the work under a signal that is aborted before any of it is sent. */
function aborted(work) {
  const controller = new AbortController();
  const result = gw.withSignal(controller.signal, work);
  controller.abort();
  return result;
}

const square = () => gw.tensor2d([1, 2, 3, 4], [2, 2]);

test('cancelled ops run no kernel, fail what depends on them, and leave sync nothing to report', async () => {
  const x = square();
  let product, sum;
  const cost = await costOf(() => ([product, sum] = aborted(() => [x.matMul(x), x.add(1)])));
  expect(cost.dispatches).toBe(0);
  await gw.sync();
  await expectRejection(product.data(), 'CANCELLED', /^matMul: cancelled/);
  await expectRejection(sum.sum().data(), 'CANCELLED', /^add: cancelled/);
  await expect(product.data()).rejects.toMatchObject({ name: 'AbortError' });
  expect(await x.matMul(x).data()).toEqual(Float32Array.of(7, 10, 15, 22));
});

test.each([
  ['an elementwise kernel', (outer, lost) => [lost.add(outer), outer.mul(lost)]],
  ['a reduction', (outer, lost) => [lost.add(outer).sum(), outer.mul(lost).max()]],
  ['a product', (outer, lost) => [lost.matMul(lost).add(outer), outer.matMul(lost)]],
  ['a concatenation', (outer, lost) => [gw.concat([lost.add(outer), outer])]],
  ['a copy of a view', (outer, lost) => [outer.transpose().softmax().add(lost)]],
])('pending work from outside survives being fused into %s that is cancelled', async (_, use) => {
  const x = square();
  const [outer, product] = [x.mul(2), x.matMul(x)];
  const inner = aborted(() => gw.tidy(() => [use(outer, x.softmax()), use(product, x.softmax())].flat()));
  for (const lost of inner) await expectRejection(lost.data(), 'CANCELLED', /cancelled/);
  expect([await outer.data(), await product.data()]).toEqual([
    Float32Array.of(2, 4, 6, 8),
    Float32Array.of(7, 10, 15, 22),
  ]);
});

test('a product from outside survives a cancelled addend that was folded onto it', async () => {
  const x = square();
  const lost = aborted(() => x.softmax());
  const product = x.matMul(x);
  await expectRejection(product.add(lost).data(), 'CANCELLED', /^softmax/);
  expect(await product.data()).toEqual(Float32Array.of(7, 10, 15, 22));
});

test('an abort after the work takes nothing away, even what was left pending', async () => {
  const controller = new AbortController();
  const y = gw.withSignal(controller.signal, () => square().add(1));
  expect(await y.sum().item()).toBe(14);
  controller.abort();
  expect(await y.data()).toEqual(Float32Array.of(2, 3, 4, 5));
});

test.each(['eager', 'jitted'])(
  'a cancelled first %s step leaves the model and the optimizer able to go on',
  async (mode) => {
    const train = async (cancelsOne) => {
      const [w, optimizer] = [gw.variable([1, 2]), nn.adam({ learningRate: 0.1 })];
      const eager = () => [optimizer.minimize(() => w.mul(gw.tensor([3, -1]).exp()).sum(), [w]), w.clone()];
      const step = mode === 'eager' ? eager : gw.jit(eager);
      if (cancelsOne) await expectRejection(aborted(step)[0].data(), 'CANCELLED', /cancelled/);
      step();
      return arraysOf([w]);
    };
    expect(await train(true)).toEqual(await train(false));
  },
);

test('an abort ends a loop that would never end, and a variable in it keeps its value', async () => {
  const [controller, turns] = [new AbortController(), gw.variable(0)];
  const body = (x) => (turns.assignAdd(1), x.add(1));
  const last = gw.withSignal(controller.signal, () => gw.whileLoop((x) => x.greater(-1), body, gw.scalar(0)));
  setTimeout(() => controller.abort(), 100);
  await expectRejection(last.data(), 'CANCELLED', /^whileLoop/);
  expect(await turns.item()).toBe(0);
});

test('an abort in the midst of updates leaves variables that are assigned together in step', async () => {
  const [controller, optimizer] = [new AbortController(), nn.sgd({ learningRate: 1 })];
  const variables = range(200).map((i) => gw.variable(gw.zeros([1 + (i % 2)])));
  const gradients = variables.map((variable) => gw.fill(variable.shape, -1));
  using step = gw.jit(() => optimizer.applyGradients(gradients, variables));
  gw.withSignal(controller.signal, () => range(1000).forEach(() => step()));
  await new Promise((resolve) => setTimeout(resolve, 100));
  controller.abort();
  const counts = new Set(await gw.concat(variables).data());
  expect(counts.size).toBe(1);
  expect([...counts][0]).toBeLessThan(1000);
});

test('signals nest, and either one cancels', async () => {
  const inner = aborted(() => gw.withSignal(new AbortController().signal, () => square().softmax()));
  await expectRejection(inner.data(), 'CANCELLED', /^softmax/);
});

test('a signal that is no signal, has fired or is traced is refused', async () => {
  expectThrow(
    () => gw.withSignal({}, square),
    'INVALID_ARGUMENT',
    /^withSignal: signal must be an AbortSignal/,
  );
  expectThrow(() => gw.withSignal(AbortSignal.abort(), square), 'CANCELLED', /^withSignal/);
  expectThrow(
    gw.jit(() => gw.withSignal(new AbortController().signal, square)),
    'FAILED_PRECONDITION',
    /traced/,
  );
  await expectRejection(gw.read(square, { signal: AbortSignal.abort() }), 'CANCELLED', /cancelled/);
  expect(await gw.read(square, { signal: new AbortController().signal })).toEqual(
    Float32Array.of(1, 2, 3, 4),
  );
});
