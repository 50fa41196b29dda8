import * as gw from 'gradwire';
import { afterAll, expect, test } from 'vitest';
import { costOf, onCpu, options, useEngine } from '../support/engine.js';
import { expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();
afterAll(gw.shutdown);

test('init may be called again, also concurrently, and refuses a conflict', async () => {
  await gw.shutdown();
  const [first, second] = await Promise.all([gw.init(options), gw.init({ device: 'auto' })]);
  expect(first).toEqual({ ...second, device: options.device });
  const other = onCpu ? 'webgpu' : 'cpu';
  await expectRejection(gw.init({ device: other }), 'FAILED_PRECONDITION', /^init: .*device/);
  await expectRejection(gw.init({ memoryBudget: 1e9 }), 'FAILED_PRECONDITION', /^init: .*memoryBudget/);
  await expectRejection(gw.init({ device: 'webgl' }), 'INVALID_ARGUMENT', /"webgl"/);
  await expectRejection(gw.init({ devise: 'auto' }), 'INVALID_ARGUMENT', /"devise"/);
});

test('shutdown cancels pending reads, ends old handles, and leaves room for a new engine', async () => {
  const x = gw.tensor([1, 2]).exp();
  const reading = expect(x.data()).rejects.toMatchObject({ code: 'CANCELLED', name: 'AbortError' });
  await gw.shutdown();
  await reading;
  expect(gw.memory()).toEqual({ numTensors: 0, numBytes: 0 });
  expect(await gw.add(1, 2).item()).toBe(3);
  expectThrow(() => x.add(1), 'FAILED_PRECONDITION', /shut down/);
  await expectRejection(x.data(), 'FAILED_PRECONDITION', /shut down/);
  x.dispose();
  await gw.shutdown();
});

test('300 ops and their read are one message and a few dispatches', async () => {
  const x = noise([64]).tensor;
  const cost = await costOf(() => gw.tidy(() => range(300).reduce((y) => y.add(x), x)).data());
  expect(cost.messages).toBe(1);
  expect(cost.dispatches).toBeLessThanOrEqual(10);
});

test('reads that are made together keep their place among assignments and releases, and fail alone', async () => {
  const [count, kept, bad] = [gw.variable(1), gw.tensor([5, 6]), gw.tensor([1, 2]).gather([7])];
  const reads = [count.data(), kept.data(), bad.data(), count.data()];
  kept.dispose();
  count.assignAdd(1);
  reads.push(count.data(), count.data());
  const syncing = gw.sync();
  const outcomes = await Promise.allSettled(reads);
  expect(outcomes.map(({ value, reason }) => reason?.code ?? [...value])).toEqual([
    [1],
    [5, 6],
    'INVALID_ARGUMENT',
    [1],
    [2],
    [2],
  ]);
  await expect(syncing).resolves.toBeUndefined();
});

test('shutdown cancels the reads that still wait for their message', async () => {
  const x = gw.tensor([1, 2]);
  const reads = Promise.allSettled([x.data(), x.data(), x.data()]);
  await gw.shutdown();
  expect((await reads).map(({ reason }) => reason?.code)).toEqual(Array(3).fill('CANCELLED'));
});

test('new sizes and new numbers compile nothing', async () => {
  const step = (rows) =>
    gw
      .tidy(() =>
        noise([rows, 8])
          .tensor.mul(rows)
          .matMul(noise([8, 4]).tensor)
          .relu()
          .sum(1),
      )
      .data();
  await step(5);
  expect((await costOf(() => Promise.all([6, 7, 9, 11].map(step)))).pipelinesCompiled).toBe(0);
});

test('sync computes what nothing has read', async () => {
  const x = noise([64]).tensor;
  expect((await costOf(() => [x.sin(), gw.sync()][1])).dispatches).toBe(1);
});
