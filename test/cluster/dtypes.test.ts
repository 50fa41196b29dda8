import * as gw from 'gradwire';
import { dataParallel, parallelDevice } from 'gradwire/cluster';
import { opLogger } from 'gradwire/debug';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { SAMPLES } from '../support/dtype-samples.js';
import { options, useEngine } from '../support/engine.js';
import { remoteOf, startServer } from '../support/server.js';
import { arraysOf } from '../support/values.js';

useEngine();

describe.each(['cpu', 'webgpu'])('a server on %s', (device) => {
  let server;
  beforeAll(async () => void (server = await startServer('--device', device)));
  afterAll(() => server.close());

  test('takes and gives every dtype', async () => {
    const { name } = await remoteOf(server);
    for (const { dtype, values, reversed, tensor } of SAMPLES) {
      const [copied, made] = [tensor().to(name), gw.withDevice(name, tensor).reverse()];
      const place = dtype === 'float64' && device === 'webgpu' ? 'cpu' : name;
      expect([dtype, copied.device, made.device]).toEqual([dtype, place, place]);
      expect([await copied.data(), await made.to('cpu').data()]).toEqual([values, reversed]);
    }
  });

  test('gives float64 its precision, eagerly, jitted, in a loop and behind a custom device', async () => {
    const { name } = await remoteOf(server);
    using logger = opLogger({ log() {} });
    const [one, tiny] = [gw.tensor([1]).to(name), gw.tensor([1e-10], null, 'float64')];
    const lost = (x, y) => x.cast('float64').add(y.to(name)).sub(x);
    const looped = (x, y) =>
      gw.whileLoop(
        (z) => z.lessEqual(0).all(),
        (z) => z.add(y).add(x).sub(x),
        y.mul(0),
      );
    const results = [lost, gw.jit(lost), looped, gw.jit(looped)].map((f) =>
      gw.withDevice(name, () => f(one, tiny)),
    );
    results.push(lost(one, tiny).to(logger.name));
    expect(await arraysOf(results)).toEqual(new Array(5).fill([1 + 1e-10 - 1]));
    expect(
      await gw
        .grad((y) =>
          lost(one, y)
            .mul(1 + 1e-10)
            .sum(),
        )(tiny)
        .array(),
    ).toEqual([1 + 1e-10]);
  });

  test('takes a share of a float64 batch', async () => {
    const { name } = await remoteOf(server);
    const mean = dataParallel([name, options.device], (x) => x.mean());
    expect(await mean(gw.tensor([1, 1 + 2 ** -40], null, 'float64')).item()).toBe(1 + 2 ** -41);
  });
});

test('dataParallel rounds only the mean of halves', async () => {
  // Half of the smallest float16 would round to 0.
  const mean = dataParallel([options.device, options.device], (x) => x.mean());
  const result = mean(gw.tensor([2 ** -24, 2 ** -24], null, 'float16'));
  expect([result.dtype, await result.item()]).toEqual(['float16', 2 ** -24]);
});

test.each([
  // 2049 is no float16, so a sum that is rounded at each step stays at 2048.
  ['float16', [2048, 1, 1], 2050],
  ['int64', [2n ** 60n, 1n, 1n], 2n ** 60n + 2n],
  ['float64', [1, 2 ** -40, 1], 2 + 2 ** -40],
])('allReduce of %s %s is %s', async (dtype, values, sum) => {
  using three = parallelDevice(new Array(3).fill(options.device));
  const total = three.allReduce(three.pack(values.map((value) => gw.scalar(value, dtype))));
  expect([total.dtype, await arraysOf(three.unpack(total))]).toEqual([dtype, [sum, sum, sum]]);
});

test('a gradient of halves flows through a parallel device', async () => {
  using both = parallelDevice([options.device, options.device]);
  const slope = gw.grad((x) => both.unpack(both.replicate(x).square())[1])(gw.scalar(3, 'bfloat16'));
  expect([slope.dtype, await slope.item()]).toEqual(['bfloat16', 6]);
});
