// Which device a page gets, with how many threads, and what happens when one cannot open.

import type { JSHandle } from '@playwright/test';
import { expect, ISOLATED, test, type Gradwire } from './support/fixtures.js';
import { adapterThat, workerAfter } from './support/workers.js';

const outcomeOfInit = (gw: JSHandle<Gradwire>, options) =>
  gw.evaluate((gw, options) => gw.init(options).catch(({ code, message }) => `${code} ${message}`), options);

/** Gives the count of threads, and a sum that is large enough for them to share. */
const sumOnCpu = (gw: JSHandle<Gradwire>, options = {}) =>
  gw.evaluate(async (gw, options) => {
    const { threads } = await gw.init({ device: 'cpu', threads: 3, ...options });
    const x = gw.ones([256, 256]);
    return [threads, await x.matMul(x).sum().item()];
  }, options);

for (const [device, isSoftware, reason] of [
  ['webgpu', false, /hardware GPU \(Model 9\)/],
  ['cpu', true, /\(Model 9\) is software/],
] as const) {
  test(`'auto' takes ${device} when the adapter is ${isSoftware ? 'software' : 'hardware'}`, async ({
    gw,
  }) => {
    const worker = await workerAfter(gw, adapterThat(isSoftware));
    expect(await outcomeOfInit(gw, { worker })).toMatchObject({
      device,
      reason: expect.stringMatching(reason),
    });
  });
}

test("the CPU device's chunk is fetched when it is first used, and only then", async ({ gw, page }) => {
  const fetched: string[] = [];
  page.on('request', (request) => /cpu-kernels/.test(request.url()) && fetched.push(request.url()));
  await gw.evaluate((gw) =>
    Promise.all([gw.init({ device: 'webgpu' }), gw.listDevices(), gw.add(1, 2).item()]),
  );
  expect(fetched).toHaveLength(0);
  expect(await gw.evaluate((gw) => gw.to(3, 'cpu').item())).toBe(3);
  expect(fetched).toHaveLength(1);
});

test('a chunk that does not load is an error of the CPU device', async ({ gw, page }) => {
  await page.route('**/cpu-kernels.js', (route) => route.abort());
  expect(await outcomeOfInit(gw, { device: 'cpu' })).toMatch(/^UNAVAILABLE .*kernels did not load/);
  expect(await outcomeOfInit(gw, {})).toMatchObject({ device: 'webgpu' });
});

test('a pack of shaders is fetched at its first use, and one that is missing fails only its own ops', async ({
  gw,
  page,
}) => {
  const fetched: string[] = [];
  page.on('request', (request) => fetched.push(...(request.url().match(/\w+(?=-kernels)/) ?? [])));
  await page.route('**/scan-kernels.js', (route) => route.abort());
  await gw.evaluate((gw) => Promise.all([gw.init({ device: 'webgpu' }), gw.add(1, 2).item()]));
  expect(fetched).toEqual(['webgpu']);
  const outcomes = await gw.evaluate((gw) => {
    const x = gw.tensor([3, 1, 2]);
    const results = [x.cumsum().add(1), x.sort(), x.sum()];
    return Promise.all(results.map((y) => y.array().catch(({ code, message }) => `${code} ${message}`)));
  });
  expect(outcomes).toEqual([
    expect.stringMatching(/^UNAVAILABLE cumsum: the scan kernels did not load/),
    [1, 2, 3],
    6,
  ]);
  expect(new Set(fetched)).toEqual(new Set(['webgpu', 'scan', 'indexing']));
});

test('a device that cannot open fails only what is placed on it, and may be made again', async ({ gw }) => {
  const failsOnce = `
    const { requestAdapter } = GPU.prototype;
    GPU.prototype.requestAdapter = async () => ((GPU.prototype.requestAdapter = requestAdapter), null);`;
  const outcomes = await gw.evaluate(
    async (gw, worker) => {
      const outcome = async (work) =>
        (async () => work())().catch(({ code, message }) => `${code} ${message}`);
      await gw.init({ device: 'cpu', worker });
      const x = gw.variable([1, 2]);
      const lost = x.to('webgpu').square();
      const back = lost.to('cpu').add(1);
      x.assignAdd(back);
      const failed = [];
      for (const work of [() => lost.array(), () => back.array(), () => x.to('webgpu')])
        failed.push(await outcome(work));
      const [listed] = await gw.listDevices();
      const spared = await x.neg().array();
      await gw.createDevice('webgpu');
      failed.push(await outcome(() => lost.array()));
      gw.dispose([lost, back]);
      return { failed, listed, spared, again: await x.to('webgpu').square().array() };
    },
    await workerAfter(gw, failsOnce),
  );
  expect(outcomes).toEqual({
    failed: new Array(4).fill(expect.stringMatching(/^UNAVAILABLE .*no adapter/)),
    listed: { device: 'webgpu', available: false, description: expect.stringMatching(/no adapter/) },
    spared: [-1, -2],
    again: [1, 4],
  });
});

test('a page that is not isolated gets one thread, and is told why', async ({ gw }) => {
  expect(await sumOnCpu(gw)).toEqual([1, 256 ** 3]);
  expect((await gw.evaluate((gw) => gw.listDevices()))[1].description).toMatch(/1 thread.*isolated/);
});

test.describe('in an isolated page', () => {
  test.use({ headers: ISOLATED });

  test('the blob worker starts its pool, and a reset ends it', async ({ gw, page }) => {
    expect(await sumOnCpu(gw)).toEqual([3, 256 ** 3]);
    await expect.poll(() => page.workers().length).toBe(3);
    await gw.evaluate((gw) => gw.resetDevice('cpu'));
    await expect.poll(() => page.workers().length).toBe(1);
  });

  test('the device works alone if its pool cannot start', async ({ gw }) => {
    const worker = await workerAfter(gw, "if (name !== 'gradwire') throw new Error('no more threads');");
    expect(await sumOnCpu(gw, { worker })).toEqual([1, 256 ** 3]);
  });
});

test.describe('under a policy that forbids WebAssembly', () => {
  test.use({ headers: { 'Content-Security-Policy': "script-src 'self' blob:; worker-src blob:" } });

  test("the error names 'wasm-unsafe-eval', and 'auto' takes any adapter", async ({ gw }) => {
    expect(await outcomeOfInit(gw, { device: 'cpu' })).toMatch(/^UNAVAILABLE .*'wasm-unsafe-eval'/);
    expect(await outcomeOfInit(gw, {})).toMatchObject({ device: 'webgpu' });
  });

  test("with no WebGPU either, 'auto' gives both causes", async ({ gw }) => {
    const worker = await workerAfter(gw, 'delete WorkerNavigator.prototype.gpu;');
    expect(await outcomeOfInit(gw, { worker })).toMatch(/^UNAVAILABLE .*'wasm-unsafe-eval'.*no WebGPU/s);
  });
});

// Only the build with relaxed SIMD has blocks of six rows, and Node 20 cannot run it.
test('products of every height are exact, packed or not', async ({ gw }) => {
  const wrong = await gw.evaluate(async (gw) => {
    const { relaxedSimd } = await gw.init({ device: 'cpu' });
    const whole = (count, step) => Array.from({ length: count }, (_, i) => ((i * step) % 11) - 5);
    const wrong = relaxedSimd ? [] : ['no relaxed SIMD'];
    for (const [depth, columns] of [
      [7, 13],
      [300, 21],
    ]) {
      for (let rows = 3; rows <= 40; rows++) {
        const [a, b, bias] = [whole(rows * depth, 7), whole(depth * columns, 3), whole(columns, 5)];
        const product = await gw.read(() =>
          gw
            .tensor(a, [rows, depth])
            .matMul(gw.tensor(b, [depth, columns]))
            .add(bias),
        );
        const isRight = product.every((value, at) => {
          const [row, column] = [Math.floor(at / columns), at % columns];
          for (let i = 0; i < depth; i++) value -= a[row * depth + i] * b[i * columns + column];
          return value === bias[column];
        });
        if (!isRight) wrong.push(`${rows} x ${depth} x ${columns}`);
      }
    }
    return wrong;
  });
  expect(wrong).toEqual([]);
});
