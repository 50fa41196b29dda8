import * as gw from 'gradwire';
import * as debug from 'gradwire/debug';
import * as nn from 'gradwire/nn';
import { expect, test } from 'vitest';
import { onCpu, options, useEngine } from '../support/engine.js';
import { expectRejection, noise, range } from '../support/values.js';

useEngine();

const lineOf = ({ site }) => Number(site.match(/inspection\.test\.ts:(\d+)/)[1]);
const thisLine = () => lineOf({ site: new Error().stack.split('\n')[2] });

test('a profile gives the time and bytes of each kernel, jitted ones too, and only those of its function', async () => {
  const [a, b] = [noise([128, 256]).tensor, noise([256, 64]).tensor];
  using rows = gw.jit((x) => x.softmax());
  b.exp();
  const { result, kernels, totals, trace } = await debug.profile(async () => {
    range(2).forEach(() => a.matMul(b));
    return (await rows(b).data()).length;
  });
  const product = {
    op: 'matMul',
    kernel: 'MatMul',
    bytesRead: 4 * 256 * (128 + 64),
    bytesWritten: 4 * 128 * 64,
  };
  const softmax = { op: 'softmax', bytesRead: 4 * 256 * 64, device: options.device, byTimestamps: !onCpu };
  expect([result, kernels]).toMatchObject([256 * 64, [product, product, softmax]]);
  const { milliseconds, ...total } = totals.find(({ op }) => op === 'matMul');
  expect(total).toMatchObject({ runs: 2, bytesWritten: 2 * product.bytesWritten });
  expect(milliseconds).toBeGreaterThan(0);
  expect(milliseconds).toBe(kernels[0].milliseconds + kernels[1].milliseconds);

  const slices = JSON.parse(trace()).traceEvents.filter(({ ph }) => ph === 'X');
  expect(slices.map(({ name }) => name)).toEqual(['matMul', 'matMul', 'softmax']);
  expect(slices[1].ts).toBeGreaterThanOrEqual(slices[0].ts + slices[0].dur);
});

test('a profile changes no value, ends when its function throws, and does not nest', async () => {
  const trained = async (around) => {
    const [w, optimizer] = [gw.variable([[1, 2, 3]]), nn.adam()];
    const step = (label) =>
      optimizer.minimize(() => gw.sparseSoftmaxCrossEntropyWithLogits([label], w).sum(), [w]);
    await around(() => Promise.allSettled([0, 7, 1].map((label) => step(label).data())));
    return w.data();
  };
  await expectRejection(
    debug.profile(() => debug.profile(() => {})),
    'FAILED_PRECONDITION',
    /another profile/,
  );
  expect(await trained(debug.profile)).toEqual(await trained((work) => work()));
});

test('debug info tells a queued value, one that waits to be fused, and a view', async () => {
  const x = noise([3, 2]).tensor;
  const whole = { strides: [2, 1], offset: 0, bufferBytes: 24 };
  expect(await debug.debugInfo(x)).toEqual({
    device: options.device,
    dtype: 'float32',
    shape: [3, 2],
    bytes: 24,
    isPending: true,
    layout: whole,
  });
  const view = x.slice([1, 0]).transpose();
  await gw.sync();
  const layout = { strides: [1, 2], offset: 2, bufferBytes: 24 };
  expect(await debug.debugInfo(view)).toMatchObject({ bytes: 16, isPending: false, layout });
  const fused = x.add(1);
  await fused.sum().data();
  expect(await debug.debugInfo(fused)).toMatchObject({ isPending: true, layout: undefined });
  x.dispose();
  await expectRejection(debug.debugInfo(x), 'FAILED_PRECONDITION', /^debugInfo: .*disposed/);
});

test("a leak report groups the live tensors by the user's line", () => {
  const [x, dense] = [gw.ones([2, 4]), nn.dense(4, 8)];
  using tracker = debug.trackTensors();
  const [ofLoop, kept] = [thisLine(), range(3).map(() => x.softmax())];
  const [ofLayer] = [thisLine(), dense.call(x)];
  gw.tidy(() => void gw.variable(x.exp()));
  const summary = () => tracker.report().map((leak) => [lineOf(leak), leak.count, leak.bytes]);
  expect(summary()).toEqual([
    [ofLoop, 3, 96],
    [ofLayer, 1, 64],
  ]);
  expect(tracker.report()[0].op).toBe('softmax');
  gw.dispose(kept);
  expect(summary()).toEqual([[ofLayer, 1, 64]]);
});

test('the NaN finder names the first op that gives one, and its line, but none that an op masks', async () => {
  using finder = debug.nanFinder();
  const x = gw.tensor([4, 0, -1]).to(finder.name);
  gw.tidy(() => x.divNoNan(x).sum().dispose());
  expect(await finder.first()).toBeUndefined();
  const [line, root] = [thisLine(), x.sqrt()];
  gw.tidy(() => root.add(1).log().sum());
  root.dispose();
  const found = await finder.first();
  expect([found.op, found.index, lineOf(found)]).toEqual(['sqrt', 2, line]);
  expect(found.message).toMatch(/^sqrt gave the first NaN, in element 2 of float32\[3\], at /);
});

test('the NaN finder sees into the backward pass of a jitted step', async () => {
  using finder = debug.nanFinder();
  using slope = gw.jit(gw.grad((x) => x.square().sqrt().sum()));
  gw.withDevice(finder.name, () => slope(gw.tensor([1, 0])));
  expect(await finder.first()).toMatchObject({ op: 'the gradient of square', index: 1 });
});

test('the logger shows ops and copies in order', async () => {
  const lines = [];
  using logger = debug.opLogger({ log: (line) => lines.push(line) });
  expect(
    await gw
      .tensor([[1, 2]])
      .to(logger.name)
      .matMul(gw.tensor([[3], [4]]))
      .item(),
  ).toBe(11);
  expect(lines).toEqual([
    'copy in: float32[1, 2]',
    'copy in: float32[2, 1]',
    'matMul: MatMul(float32[1, 2], float32[2, 1]) -> float32[1, 1]',
    'copy out: float32[1, 1]',
  ]);
});
