import * as gw from 'gradwire';
import { dataParallel, parallelDevice } from 'gradwire/cluster';
import * as nn from 'gradwire/nn';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { options, useEngine } from '../support/engine.js';
import { remoteOf, startServer } from '../support/server.js';

useEngine();

let server, devices, both;
beforeAll(async () => void (server = await startServer()));
afterAll(() => server.close());
beforeEach(async () => {
  devices = [options.device, (await remoteOf(server)).name];
  both = parallelDevice(devices);
  return () => both.dispose();
});

const valuesOf = (x, device = both) => Promise.all(device.unpack(x).map((component) => component.array()));

function expectClose(actual, expected) {
  expect(actual.length).toBe(expected.length);
  expected.forEach((value, i) => expect(actual[i]).toBeCloseTo(value, 5));
}

describe('a parallel device', () => {
  test('runs an op on each component, on its own device', async () => {
    const product = both
      .pack([
        [1, 2],
        [3, 4],
      ])
      .mul(10);
    expect([product.device, product.shape]).toEqual(['custom:parallel', [2]]);
    expect(both.unpack(product).map(({ device }) => device)).toEqual(devices);
    expect(await valuesOf(product)).toEqual([
      [10, 20],
      [30, 40],
    ]);
  });

  test('all-reduces', async () => {
    expect(await valuesOf(both.allReduce(both.pack([1, 2])))).toEqual([3, 3]);
  });

  test('nests', async () => {
    using outer = parallelDevice([both.name, devices[0]], { name: 'custom:outer' });
    const x = outer.pack([both.pack([1, 2]), 3]);
    const [inner, last] = outer.unpack(x.mul(3));
    expect([await valuesOf(inner), await last.item()]).toEqual([[3, 6], 9]);
  });

  test('all-reduces between two others, component by component', async () => {
    using other = parallelDevice(devices.toReversed(), { name: 'custom:other' });
    using outer = parallelDevice([both.name, other.name], { name: 'custom:outer' });
    const [first, second] = outer.unpack(
      outer.allReduce(outer.pack([both.pack([1, 2]), other.pack([10, 20])])),
    );
    expect([await valuesOf(first), await valuesOf(second, other)]).toEqual([
      [11, 22],
      [11, 22],
    ]);
  });

  test('holds a variable', async () => {
    const variable = gw.variable(both.pack([1, 2]));
    variable.assignAdd(110);
    expect(await valuesOf(variable)).toEqual([111, 112]);
  });

  test('has first and second gradients through pack, allReduce and unpack', async () => {
    // (x + 2x) ** 3
    const f = (x) => both.unpack(both.allReduce(both.pack([x, x.mul(2)])).pow(3))[1];
    expect(await gw.grad(f)(gw.scalar(2)).item()).toBeCloseTo(81 * 4, 2);
    expect(await gw.grad(gw.grad(f))(gw.scalar(2)).item()).toBeCloseTo(162 * 2, 2);
  });

  test('gives every component the real error of the one that failed, changes no variable, and goes on', async () => {
    const variable = gw.variable(both.pack([1, 2]));
    const bad = gw.checkNumerics(both.pack([5, NaN]), 'the input');
    variable.assign(bad);
    for (const component of both.unpack(bad))
      await expect(component.item()).rejects.toMatchObject({
        code: 'INVALID_ARGUMENT',
        message: expect.stringMatching(/the input/),
      });
    expect(await valuesOf(variable)).toEqual([1, 2]);
  });

  test('refuses components that do not fit, and a copy on or off it', () => {
    expect(() => both.pack([1])).toThrow(/pack: .*2 entries/);
    expect(() => both.pack([[1], [1, 2]])).toThrow(/must be alike/);
    expect(() => both.unpack(gw.scalar(1))).toThrow(/expected a tensor on custom:parallel/);
    for (const copy of [() => gw.scalar(1).to(both.name), () => both.replicate(1).to(devices[0])])
      expect(copy).toThrow(expect.objectContaining({ code: 'UNIMPLEMENTED' }));
    expect(() => parallelDevice([])).toThrow(/at least one/);
  });

  test('frees the components with their tensor', () => {
    const before = gw.memory().numTensors;
    gw.tidy(
      () =>
        void both.unpack(
          both.allReduce(
            both
              .pack([
                [1, 2],
                [3, 4],
              ])
              .square(),
          ),
        ),
    );
    expect(gw.memory().numTensors).toBe(before);
  });
});

describe('data-parallel steps match those on one device', () => {
  const lossOf = (weights) => (x, y) => x.matMul(weights).tanh().sub(y).square().mean();
  const random = (shape, seed) => gw.randomNormal(shape, 0, 1, 'float32', seed);

  async function trained(rows, wrap, compile = (step) => step) {
    const [weights, optimizer] = [gw.variable(random([3, 2], 1)), nn.adam({ learningRate: 0.1 })];
    const loss = wrap(lossOf(weights));
    const step = compile((x, y) => optimizer.minimize(() => loss(x, y), weights));
    for (let i = 0; i < 5; i++) step(random([rows, 3], 2), random([rows, 2], 3));
    return weights.data();
  }

  test('with a replica of the weights on each', async () => {
    const halves = (x) => both.pack(x.split(2));
    const [weights, optimizer] = [
      gw.variable(both.replicate(random([3, 2], 1))),
      nn.adam({ learningRate: 0.1 }),
    ];
    const [x, y] = [halves(random([8, 3], 2)), halves(random([8, 2], 3))];
    for (let i = 0; i < 5; i++) {
      const gradient = gw.grad((w) => lossOf(w)(x, y))(weights);
      optimizer.applyGradients(both.allReduce(gradient).div(2), weights);
    }
    const [first, second] = await valuesOf(weights);
    expect(first).toEqual(second);
    expectClose(first.flat(), await trained(8, (loss) => loss));
  });

  test.each([8, 7, 1])('with dataParallel, on %i rows', async (rows) => {
    const expected = await trained(rows, (loss) => loss);
    for (const compile of [undefined, gw.jit])
      expectClose(await trained(rows, (loss) => dataParallel(devices, loss), compile), expected);
  });

  test('and dataParallel refuses a batch or a loss that it cannot share', () => {
    const loss = dataParallel(devices, (x) => x);
    expect(() => loss([1, 2], [1])).toThrow(/dataParallel: each argument must have a row/);
    expect(() => loss([1, 2])).toThrow(/dataParallel: the loss must have rank 0/);
  });
});
