// The engine in the caller's thread, and the GPUBuffers that it shares with a renderer.

import type { JSHandle } from '@playwright/test';
import { DIST, expect, test as base } from './support/fixtures.js';

/** A page whose engine runs on the page's own GPUDevice, with a renderer's two tools. */
const test = base.extend<{ shared: JSHandle }>({
  shared: async ({ gw, page }, use) => {
    const workers = [];
    page.on('worker', (worker) => workers.push(worker.url()));
    const shared = await gw.evaluateHandle(async (gw, dist) => {
      const exchange = await import(`${dist}/exchange.js`);
      const device = await (await navigator.gpu.requestAdapter()).requestDevice();
      const errors = [];
      device.onuncapturederror = ({ error }) => errors.push(error.message);
      await exchange.initInThread({ gpuDevice: device });
      const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
      const bufferOf = (values, usage = STORAGE | COPY_SRC | COPY_DST, on = device) => {
        const buffer = on.createBuffer({ size: values.length * 4, usage });
        on.queue.writeBuffer(buffer, 0, new Float32Array(values));
        return buffer;
      };
      const valuesIn = async (buffer, count) => {
        const staging = device.createBuffer({ size: count * 4, usage: MAP_READ | COPY_DST });
        const encoder = device.createCommandEncoder();
        encoder.copyBufferToBuffer(buffer, 0, staging, 0, count * 4);
        device.queue.submit([encoder.finish()]);
        await staging.mapAsync(GPUMapMode.READ);
        return [...new Float32Array(staging.getMappedRange())];
      };
      return { gw, ...exchange, device, errors, bufferOf, valuesIn };
    }, DIST);
    await use(shared);
    expect(await shared.evaluate(({ errors }) => errors)).toEqual([]);
    expect(workers).toEqual([]);
  },
});

test('a buffer goes in and out with no copy, and comes back when nothing needs it', async ({ shared }) => {
  const seen = await shared.evaluate(async ({ gw, importBuffer, exportBuffer, bufferOf }) => {
    const buffer = bufferOf([1, 2, 3, 4, 5, 6, 7, 8]);
    const events = [];
    const x = importBuffer(
      { buffer, shape: [2, 4], strides: [4, 1] },
      { onRelease: () => events.push('released') },
    );
    const out = await exportBuffer(x);
    const { deviceBytes, dispatches } = await gw.stats();
    const gradient = await gw.read(() => gw.grad((x) => x.square().sum())(x));
    x.dispose();
    await gw.sync();
    events.push('disposing the export');
    out.dispose();
    out.dispose();
    await gw.sync();
    return {
      isSame: out.buffer === buffer,
      strides: out.strides,
      deviceBytes,
      dispatches,
      gradient: [...gradient],
      events,
    };
  });
  expect(seen).toEqual({
    isSame: true,
    strides: [4, 1],
    deviceBytes: 0,
    dispatches: 0,
    gradient: [2, 4, 6, 8, 10, 12, 14, 16],
    events: ['disposing the export', 'released'],
  });
});

test('the engine writes to neither a borrowed buffer nor a lent one', async ({ shared }) => {
  const seen = await shared.evaluate(async ({ gw, importBuffer, exportBuffer, bufferOf, valuesIn }) => {
    const buffer = bufferOf([1, 2, 3, 4]);
    const borrowed = () => importBuffer({ buffer, shape: [4] });
    const [w, v] = gw.tidy(() => [gw.variable(borrowed()), gw.variable(borrowed())]);
    w.assignAdd([10, 10, 10, 10]);
    gw.jit(() => v.assign(v.mul(2)))();
    const looped = gw.tidy(() =>
      gw.whileLoop(
        (x) => x.sum().less(30),
        (x) => x.mul(2),
        borrowed(),
      ),
    );
    const out = await exportBuffer(w);
    w.assignAdd([10, 10, 10, 10]);
    const now = await Promise.all([w, v, looped].map((x) => x.array()));
    w.dispose();
    await gw.read(() => gw.range(0, 4).exp());
    return { now, borrowed: await valuesIn(buffer, 4), lent: await valuesIn(out.buffer, 4) };
  });
  expect(seen).toEqual({
    now: [
      [21, 22, 23, 24],
      [2, 4, 6, 8],
      [4, 8, 12, 16],
    ],
    borrowed: [1, 2, 3, 4],
    lent: [11, 12, 13, 14],
  });
});

test('a renderer may refill its buffer as soon as it is released', async ({ shared }) => {
  const sums = await shared.evaluate(async ({ gw, importBuffer, bufferOf, device }) => {
    const buffer = bufferOf([0, 0, 0, 0]);
    const sums = [];
    for (let frame = 1; frame <= 3; frame++) {
      device.queue.writeBuffer(buffer, 0, new Float32Array(4).fill(frame));
      await new Promise((onRelease) =>
        sums.push(gw.tidy(() => importBuffer({ buffer, shape: [4] }, { onRelease }).sum())),
      );
    }
    buffer.destroy();
    return gw.stack(sums).array();
  });
  expect(sums).toEqual([4, 8, 12]);
});

test('offsets, odd sizes, views and empty tensors work', async ({ shared }) => {
  const seen = await shared.evaluate(async ({ importBuffer, exportBuffer, bufferOf, valuesIn }) => {
    const buffer = bufferOf([9, 1, 2, 3, 4, 5, 6]);
    const x = importBuffer({ buffer, shape: [2, 3], byteOffset: 4 });
    const out = await exportBuffer(x.transpose());
    return {
      product: await x.matMul(x, false, true).array(),
      transposed: [out.shape, await valuesIn(out.buffer, 6)],
      scalar: await importBuffer({ buffer: bufferOf([7]), shape: [] })
        .add(1)
        .item(),
      empty: await new Promise((resolve) => {
        const { shape } = importBuffer({ buffer, shape: [0, 3] }, { onRelease: () => resolve(shape) });
      }),
    };
  });
  expect(seen).toEqual({
    product: [
      [14, 32],
      [32, 77],
    ],
    transposed: [
      [3, 2],
      [1, 4, 2, 5, 3, 6],
    ],
    scalar: 8,
    empty: [0, 3],
  });
});

test('an unusable buffer fails alone, with its cause', async ({ shared }) => {
  const outcomes = await shared.evaluate(async ({ gw, importBuffer, exportBuffer, bufferOf }) => {
    const values = [1, 2, 3, 4];
    const destroyed = bufferOf(values);
    destroyed.destroy();
    const otherDevice = await (await navigator.gpu.requestAdapter()).requestDevice();
    const sumOf = (buffer, shape = [4]) => importBuffer({ buffer, shape }).sum().item();
    const attempts = [
      () => sumOf(destroyed),
      () => sumOf(bufferOf(values, undefined, otherDevice)),
      () => sumOf(bufferOf(values, GPUBufferUsage.VERTEX | GPUBufferUsage.COPY_DST)),
      () => sumOf(bufferOf(values), [5]),
      () => sumOf(new Float32Array(4)),
      () => exportBuffer(gw.gather(values, gw.tensor([9], [1], 'int32'))),
      () => exportBuffer(gw.tensor(values).to('cpu')),
      () => sumOf(bufferOf(values)),
    ];
    const outcomes = [];
    for (const attempt of attempts)
      outcomes.push(await (async () => attempt())().catch((e) => `${e.code} ${e.message}`));
    return outcomes;
  });
  expect(outcomes).toEqual([
    ...[
      /unusable.*destroyed/s,
      /unusable.*Device/s,
      /lacks the usage STORAGE and COPY_SRC/,
      /needs 20 bytes/,
      /expected a GPUBuffer/,
      /gather/,
      /is on cpu/,
    ].map(({ source }) => expect.stringMatching(new RegExp(`^INVALID_ARGUMENT .*${source}`, 's'))),
    10,
  ]);
});

test("shutdown returns every loan and leaves the caller's device alive", async ({ shared }) => {
  const seen = await shared.evaluate(
    async ({ gw, importBuffer, initInThread, bufferOf, valuesIn, device }) => {
      const buffer = bufferOf([1, 2, 3, 4]);
      let released = 0;
      const borrow = () => importBuffer({ buffer, shape: [4] }, { onRelease: () => released++ });
      await borrow().data();
      borrow();
      await gw.shutdown();
      const values = await valuesIn(buffer, 4);
      await initInThread({ gpuDevice: device });
      return [released, values, await borrow().sum().item()];
    },
  );
  expect(seen).toEqual([2, [1, 2, 3, 4], 10]);
});

for (const device of ['cpu', 'webgpu']) {
  test(`code in a worker trains on ${device} with no second worker`, async ({ gw }) => {
    const result = await gw.evaluate(
      async (_, [device, dist]) => {
        const main = async (device, base) => {
          self.Worker = undefined;
          const [gw, { initInThread }] = await Promise.all(
            ['index', 'exchange'].map((name) => import(`${base}/${name}.js`)),
          );
          const info = await initInThread({ device });
          const w = gw.variable([1, 2]);
          const step = gw.jit(() =>
            w.assignSub(
              gw
                .grad((w) => w.squaredDifference([3, 6]).sum())(w)
                .mul(0.25),
            ),
          );
          step();
          step();
          postMessage([info.device, await w.array()]);
        };
        const code = `(${main})('${device}', '${location.origin}${dist}').catch((e) => postMessage(e.message))`;
        const worker = new Worker(URL.createObjectURL(new Blob([code], { type: 'text/javascript' })));
        return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
      },
      [device, DIST],
    );
    expect(result).toEqual([device, [2.5, 5]]);
  });
}
