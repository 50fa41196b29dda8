// Listing, making and resetting devices. A device that cannot open is in e2e/devices.spec.ts.

import * as gw from 'gradwire';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { arraysOf, expectRejection, expectThrow, range } from '../support/values.js';

beforeEach(gw.shutdown);
afterAll(gw.shutdown);

const live = async () => (await gw.listDevices()).filter(({ info }) => info).map(({ device }) => device);

test('listDevices describes both kinds, and makes neither live', async () => {
  const { reason, ...info } = await gw.init({ device: 'cpu', threads: 2 });
  expect(reason).toBe('it was asked for');
  expect(await gw.listDevices()).toEqual([
    { device: 'webgpu', available: true, description: expect.stringMatching(/\w/) },
    { device: 'cpu', available: true, description: 'WebAssembly SIMD on 2 threads', info },
  ]);
});

test("'auto' takes a hardware GPU, else the CPU, and says why", async () => {
  const { software, adapter } = await gw.init({ device: 'webgpu' });
  await gw.shutdown();
  const { device, reason } = await gw.init();
  expect(device).toBe(software ? 'cpu' : 'webgpu');
  expect(reason).toContain(adapter);
  expect(reason).toContain(software ? 'is software' : 'hardware GPU');
  expect([gw.tensor([1, 2]).device, await live()]).toEqual([device, [device]]);
});

test("ops, copies and gradients may be queued before 'auto' is resolved", async () => {
  const x = gw.tensor([1, 2, 3]);
  expect(x.device).toBe('auto');
  const [a, b] = ['cpu', 'webgpu'].map((device) => x.square().to(device).add(x));
  const slope = gw.grad((x) => x.to('cpu').mul(x.to('webgpu')).mul(x))(x);
  expect(await arraysOf([a, b, slope])).toEqual([...range(2).map(() => [2, 6, 12]), [3, 12, 27]]);

  const { device } = await gw.init();
  expect([x.device, slope.device]).toEqual([device, device]);
  expect(await a.add(b).sub(x).array()).toEqual([3, 10, 21]);
  await expectRejection(gw.createDevice(device), 'ALREADY_EXISTS', /live/);
  await Promise.all(['cpu', 'webgpu'].map(gw.resetDevice));
  expect(gw.memory()).toEqual({ numTensors: 0, numBytes: 0 });
});

test("a reset before 'auto' is resolved waits for it", async () => {
  const x = gw.tensor([1, 2]);
  const reading = x.neg().array();
  await Promise.all(['cpu', 'webgpu'].map(gw.resetDevice));
  expect(await reading).toEqual([-1, -2]);
  expectThrow(() => x.neg(), 'FAILED_PRECONDITION', /was reset/);
});

test("a device takes its own options, and init's for the rest", async () => {
  await gw.init({ device: 'webgpu', threads: 2, memoryBudget: 2 ** 20 });
  expect(await gw.createDevice('CPU', { threads: 3 })).toMatchObject({ device: 'cpu', threads: 3 });
  const large = () => gw.withDevice('cpu', () => gw.range(0, 2 ** 19)).data();
  await expectRejection(large(), 'RESOURCE_EXHAUSTED', /budget of 1048576/);

  await gw.resetDevice('Cpu');
  expect(await gw.createDevice('cpu', { memoryBudget: 2 ** 24 })).toMatchObject({ threads: 2 });
  expect((await large()).at(-1)).toBe(2 ** 19 - 1);

  await gw.resetDevice('webgpu');
  const info = await gw.createDevice('WebGPU', { kernels: 'workgroup', limits: 'default' });
  expect(info).toMatchObject({ device: 'webgpu', kernels: 'workgroup', maxTensorBytes: 2 ** 27 });
});

test('a device is made only once, also by calls at the same time', async () => {
  await gw.init({ device: 'WEBGPU' });
  await expectRejection(gw.createDevice('webgpu'), 'ALREADY_EXISTS', /^createDevice: .*webgpu.*reset/);
  const outcomes = await Promise.allSettled([1, 2].map((threads) => gw.createDevice('cpu', { threads })));
  expect(outcomes).toMatchObject([{ value: { threads: 1 } }, { reason: { code: 'ALREADY_EXISTS' } }]);
});

test('an unknown device is NOT_FOUND, a bad option INVALID_ARGUMENT, and neither makes one live', async () => {
  await gw.init({ device: 'webgpu' });
  for (const name of ['createDevice', 'resetDevice', 'stats']) {
    await expectRejection(gw[name]('tpu'), 'NOT_FOUND', new RegExp(`^${name}: .*"tpu".*"cpu"`));
    await expectRejection(gw[name](7), 'INVALID_ARGUMENT', /7/);
  }
  expectThrow(() => gw.tensor([1]).to('tpu'), 'NOT_FOUND', /^to: .*"tpu"/);
  expectThrow(() => gw.withDevice('tpu', () => 0), 'NOT_FOUND', /^withDevice: .*"tpu"/);
  expectThrow(() => gw.withDevice('cpu', 0), 'INVALID_ARGUMENT', /^withDevice: /);
  for (const [name, values] of Object.entries({
    threads: [0, 1.5, 257, '2'],
    memoryBudget: [0, NaN, '1'],
    powerPreference: ['fast'],
    mixedDevices: ['copy'],
  })) {
    for (const value of values)
      await expectRejection(gw.createDevice('cpu', { [name]: value }), 'INVALID_ARGUMENT', new RegExp(name));
  }
  await expectRejection(gw.init({ mixedDevices: 'never' }), 'INVALID_ARGUMENT', /"never"/);
  expect(await live()).toEqual(['webgpu']);
});

test('resetting a device that is not live does nothing', async () => {
  await gw.resetDevice('cpu');
  await gw.init({ device: 'cpu' });
  await gw.resetDevice('webgpu');
  expect(await gw.add(1, 2).item()).toBe(3);
});

describe.each([
  ['cpu', 'webgpu'],
  ['webgpu', 'cpu'],
])('with %s as the default, beside %s', (main, other) => {
  beforeEach(() => gw.init({ device: main, threads: 2 }));

  test.each([
    [main, other],
    [other, main],
  ])('a reset of %s ends its tensors after their reads, and spares those of %s', async (ended, spared) => {
    const [x, y] = [ended, spared].map((device) => gw.withDevice(device, () => gw.variable([1, 2])));
    const copy = x.mul(3).to(spared);
    const reads = arraysOf([ended, spared].map((device) => gw.withDevice(device, () => x.add(y))));
    await gw.resetDevice(ended);
    expect(await reads).toEqual(range(2).map(() => [2, 4]));
    expect(await live()).toEqual([spared]);
    expect(await gw.stats(ended)).toMatchObject({ deviceBytes: 0, dispatches: 0 });

    const wasReset = new RegExp(`${ended}, which was reset`);
    for (const use of [() => x.neg(), () => y.add(x), () => x.to(spared), () => x.assign([0, 0])])
      expectThrow(use, 'FAILED_PRECONDITION', wasReset);
    await expectRejection(x.data(), 'FAILED_PRECONDITION', wasReset);
    x.dispose();
    await gw.sync();
    expect(await copy.add(y).array()).toEqual([4, 8]);
    expect(await live()).toEqual([spared]);

    const anew = gw.withDevice(ended, () => y.add([10, 20]));
    expect([anew.device, await anew.array()]).toEqual([ended, [11, 22]]);
    expect(await gw.init()).toMatchObject({ device: main });
  });

  test('a reset need not be awaited before the device is used again', async () => {
    const work = () => [main, other].map((device) => gw.tensor([1, 2]).to(device).neg().array());
    const reads = range(3).flatMap(() => [...work(), gw.resetDevice(main), gw.resetDevice(other)]);
    expect((await Promise.all(reads)).filter(Boolean)).toEqual(range(6).map(() => [-1, -2]));
  });

  test('stats counts one device or both, and memory all that are live', async () => {
    gw.range(0, 1000);
    gw.withDevice(other, () => gw.tidy(() => gw.range(0, 2 ** 20).cumsum()));
    await gw.sync();
    const [first, second, both] = await Promise.all([main, other, null].map((device) => gw.stats(device)));
    expect(first.peakDeviceBytes).toBeLessThan(2 ** 22);
    expect(second.deviceBytes).toBeGreaterThanOrEqual(2 ** 22);
    for (const name of ['deviceBytes', 'dispatches', 'pipelinesCompiled'])
      expect(both[name]).toBe(first[name] + second[name]);
    expect(gw.memory()).toEqual({ numTensors: 2, numBytes: 4000 + 2 ** 22 });
    await gw.resetDevice(other);
    expect(gw.memory()).toEqual({ numTensors: 1, numBytes: 4000 });
  });
});

// Dawn aborts the process if its thread ends while an error scope is pending.
test('a shutdown or a reset may come at any point of the work', async () => {
  for (let turns = 0; turns < 40; turns++) {
    await gw.init({ device: 'webgpu' });
    for (const size of range(50)) gw.tensor(range(2 + size * 40));
    gw.ones([2]).to('cpu');
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    if (turns % 4 === 3) void gw.resetDevice('webgpu').catch(() => {});
    await gw.shutdown();
  }
});
