// Where ops run, and how values and gradients cross between two live devices.

import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { arraysOf, expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';

afterEach(vi.restoreAllMocks);
afterAll(gw.shutdown);

const placed = async (tensor) => [tensor.device, await tensor.array()];

describe.each([
  ['cpu', 'webgpu'],
  ['webgpu', 'cpu'],
])('with %s as the default, beside %s', (main, other) => {
  async function start(mixedDevices) {
    await gw.shutdown();
    await gw.init({ device: main, threads: 2, mixedDevices });
  }
  const there = (values, dtype) => gw.withDevice(other, () => gw.tensor(values, null, dtype));

  test('to copies the bits of every dtype, of views and of empty tensors', async () => {
    await start('refuse');
    for (const data of [
      Float32Array.of(-0, NaN, -Infinity, 1e-42, 0.1),
      Int32Array.of(-(2 ** 31), 2 ** 31 - 1, 2 ** 24 + 1, -1),
      noise([100_003]).data,
      new Int32Array(),
    ]) {
      const copy = gw.tensor(data).to(other.toUpperCase());
      expect([copy.device, await copy.data(), await copy.to(main).data()]).toEqual([other, data, data]);
    }
    const x = gw.range(0, 6).reshape([2, 3]);
    for (const [source, expected] of [
      [x.transpose().reverse(0).flatten(), [2, 5, 1, 4, 0, 3]],
      [x.slice([1, 1]), [[4, 5]]],
      [x.greater(3).slice(1).logicalNot(), [[1, 0, 0]]],
      [gw.fill([2], 7, 'int32'), [7, 7]],
      [x.sum(), 15],
      [gw.zeros([2, 0]), [[], []]],
    ]) {
      const copies = [source.to(other), source.to(main)];
      source.dispose();
      expect(await arraysOf(copies)).toEqual([expected, expected]);
      expect(copies[0].dtype).toBe(source.dtype);
    }
    expect(await placed(gw.to([1, 2], other))).toEqual([other, [1, 2]]);
  });

  test.each(['refuse', 'copy'])('derivatives of both modes and orders cross, under %s', async (policy) => {
    await start(policy);
    const cube = (x) =>
      x
        .square()
        .to(other)
        .mul(policy === 'copy' ? x : x.to(other));
    const f = policy === 'copy' ? (x) => gw.withDevice(other, () => cube(x)) : cube;
    const x = gw.tensor([1, 2]);
    const forward = (f) => (x) => gw.jvp(f, [x], [[1, 1]]).tangent;
    expect(await placed(gw.grad(f)(x))).toEqual([main, [3, 12]]);
    expect(await placed(forward(f)(x))).toEqual([other, [3, 12]]);
    for (const outer of [gw.grad, forward]) {
      for (const inner of [gw.grad, forward]) expect(await outer(inner(f))(x).array()).toEqual([6, 12]);
    }
    expect(await placed(gw.grad(gw.recompute(f))(x))).toEqual([main, [3, 12]]);
  });

  test('a failure travels with its value, and is reported once', async () => {
    await start('copy');
    const table = gw.tensor([10, 20]);
    const bad = table.gather([7]);
    const weight = gw.variable(there([1]));
    weight.assignAdd(bad);
    for (const copy of [bad.to(other), bad.to(other).neg().to(main)])
      await expectRejection(copy.data(), 'INVALID_ARGUMENT', /gather: the index 7/);
    expect(await arraysOf([weight, table.to(other)])).toEqual([[1], [10, 20]]);
    await gw.sync().catch(() => {});

    table.gather([8]).to(other);
    await expectRejection(gw.sync(), 'INVALID_ARGUMENT', /the index 8/);
    await gw.sync();
  });

  test('withDevice nests and ends, also on a throw, and outside it ops follow their inputs', async () => {
    await start('copy');
    const made = () => [gw.ones([1]), gw.randomNormal([2]), gw.variable(x), x.neg()].map((y) => y.device);
    const x = gw.tensor([1, 2]);
    const nested = gw.withDevice(other, () => [gw.withDevice(main, made), made()]);
    expect(nested).toEqual([main, other].map((device) => range(4).map(() => device)));
    expect(() => gw.withDevice(other, () => x.reshape([3]))).toThrow(/^reshape/);
    expectThrow(() => gw.withDevice(other, async () => {}), 'INVALID_ARGUMENT', /^withDevice: /);
    expect(made()).toEqual(nested[0]);

    const y = there([10, 20]);
    expect(await placed(y.add([1, 1]).mul(2))).toEqual([other, [22, 42]]);
    for (const sum of [x.add(y), y.add(x)]) expect(await placed(sum)).toEqual([main, [11, 22]]);
  });

  test.each([
    ['copy', 'copied', 'copied', 0],
    ['warn', 'copied', 'copied', 2],
    ['copyInt32', 'refused', 'copied', 0],
    ['refuse', 'refused', 'refused', 0],
  ])('under %s, floats are %s and indices %s', async (policy, floats, indices, warnings) => {
    await start(policy);
    const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
    const x = gw.tensor([10, 20]);
    const advice = `input of shape \\[2\\] is on ${other}, but the op runs on ${main}.*\\.to\\('${main}'\\)`;
    for (const [name, operand, fate, expected] of range(2).flatMap(() => [
      ['add', there([1, 2]), floats, [11, 22]],
      ['gather', there([1, 0], 'int32'), indices, [20, 10]],
    ])) {
      if (fate === 'copied') expect(await placed(x[name](operand))).toEqual([main, expected]);
      else expectThrow(() => x[name](operand), 'INVALID_ARGUMENT', new RegExp(`^${name}: .*${advice}`));
    }
    expect(warn.mock.calls).toEqual(range(warnings).map(() => [expect.stringMatching(advice)]));
  });

  test('a variable keeps its device, and its copies keep their values', async () => {
    await start('copy');
    const source = gw.tensor([1, 2]);
    const v = gw.withDevice(other, () => gw.variable(source));
    const copies = [v.to(main), v.to(other), source.mul(v)];
    v.assignAdd(source);
    v.assignAdd(source);
    expect(await placed(v)).toEqual([other, [3, 6]]);
    expect((await arraysOf([...copies, source.mul(v)])).flat()).toEqual([1, 2, 1, 2, 1, 4, 3, 12]);
  });

  test("a model, its tape and Adam run on the other device under 'refuse', and never touch the default", async () => {
    const train = (device) => {
      const [images, ...initial] = [[4, 6, 6, 1], [3, 3, 1, 4], [4], [36, 3]].map((shape, i) =>
        gw.withDevice(device, () => noise(shape, i + 1).tensor),
      );
      const [filter, bias, dense] = initial.map((value) => gw.variable(value));
      const labels = gw.withDevice(device, () => gw.oneHot([0, 1, 2, 1], 3));
      const loss = () => {
        const features = images.conv2d(filter, 1, 'same').add(bias).gelu().maxPool(2, 2, 'valid');
        return gw.losses.softmaxCrossEntropy(labels, features.reshape([4, -1]).matMul(dense));
      };
      const optimizer = adam({ learningRate: 0.05 });
      return gw.stack(range(10).map(() => optimizer.minimize(loss, [filter, bias, dense])));
    };
    await start('refuse');
    const losses = train(other);
    const values = await losses.data();
    expect(values[9]).toBeLessThan(values[0] / 2);
    expect(await gw.stats(main)).toMatchObject({ dispatches: 0, peakDeviceBytes: 0 });
    await expectClose(train(main), values, 1e-4);
  });

  test('one optimizer trains variables on both devices', async () => {
    await start('refuse');
    const [a, b] = [gw.variable([0]), gw.variable(there([0]))];
    const optimizer = adam({ learningRate: 0.5 });
    for (let step = 0; step < 2; step++) optimizer.minimize(() => a.sub(b.to(main)).sum(), [a, b]);
    // Under a constant gradient, each of Adam's steps is the learning rate.
    await expectClose(gw.concat([a, b.to(main)]), [-1, 1], 1e-4);
  });

  test("the other transformations and the async ops stay on their inputs' device", async () => {
    await start('refuse');
    const x = there([1, 2]);
    const f = (x) => x.pow(3).sum();
    const double = gw.customGrad((x) => ({ value: x.mul(2), gradFunc: (dy) => dy.mul(2) }));
    const boxes = there([[0, 0, 1, 1]]);
    for (const [result, expected] of [
      [gw.jacobian((x) => x.square())(x), [2, 0, 0, 4]],
      [gw.hessian(f)(x), [6, 0, 0, 12]],
      [gw.grad(double)(x), [2, 2]],
      [gw.grad(() => gw.scalar(1))(x), [0, 0]],
      [await gw.whereAsync(x.greater(1)), [1]],
      [await gw.booleanMaskAsync(x, [false, true]), [2]],
      [await gw.image.nonMaxSuppressionAsync(boxes, [1], 1), [0]],
    ]) {
      expect([result.device, ...(await result.data())]).toEqual([other, ...expected]);
    }
    expect(await gw.checkGradients(f, [x])).toMatchObject({ ok: true });
  });

  test("mapped functions, factorisations and set ops stay on their inputs' device", async () => {
    await start('refuse');
    const [x, m] = [
      there([1, 2]),
      there([
        [4, 0],
        [0, 9],
      ]),
    ];
    const calls = [
      [() => gw.jacfwd((x) => x.square())(x), [2, 0, 0, 4]],
      [() => gw.vmap((row) => row.sum().add(1))(m), [5, 10]],
      [() => gw.vmap(gw.grad((row) => row.square().sum()))(m), [8, 0, 0, 18]],
      [() => gw.vjp((x) => x.square(), [x]).pullBack([1, 1])[0], [2, 4]],
      [() => gw.grad(gw.jit((x) => x.square().sum()))(x), [2, 4]],
      [() => gw.linalg.cholesky(m), [2, 0, 0, 3]],
      [() => gw.grad((m) => gw.linalg.det(m))(m), [9, 0, 0, 4]],
      [() => m.index(-1), [0, 9]],
      [() => m.median(), [2]],
      [async () => (await gw.unique(x)).indices, [0, 1]],
      [async () => (await gw.setdiff1dAsync(x, [1]))[0], [2]],
    ];
    for (const [call, expected] of calls) {
      const result = await call();
      expect(result.device, String(call)).toBe(other);
      await expectClose(result, expected);
    }
  });
});

test('an implicit copy is made once, and goes with its source', async () => {
  await gw.shutdown();
  await gw.init({ device: 'cpu' });
  const held = async () => Math.round((await gw.stats('cpu')).deviceBytes / 2 ** 20);
  const large = gw.withDevice('webgpu', () => gw.ones([2 ** 18]));
  const views = range(3).map(() => gw.withDevice('cpu', () => large.reshape([2, -1])));
  expect(await Promise.all(views.map((view) => view.sum().item()))).toEqual(range(3).map(() => 2 ** 18));
  expect(await held()).toBe(1);
  await gw.shutdown();

  await gw.init({ device: 'cpu' });
  for (const end of [gw.dispose, () => gw.resetDevice('webgpu')]) {
    const source = gw.withDevice('webgpu', () => gw.ones([2 ** 18]));
    gw.tidy(() => void gw.withDevice('cpu', () => source.sum()));
    expect([await held(), gw.memory().numTensors]).toEqual([1, 1]);
    await end(source);
    expect([await held(), gw.memory().numTensors]).toEqual([0, 0]);
  }
});

test('an implicit copy that found no room is tried again', async () => {
  await gw.shutdown();
  await gw.init({ device: 'webgpu' });
  await gw.createDevice('cpu', { memoryBudget: 1.5 * 2 ** 20 });
  const source = gw.ones([2 ** 18]);
  const hog = source.to('cpu');
  const total = () => gw.withDevice('cpu', () => source.sum()).item();
  await expectRejection(total(), 'RESOURCE_EXHAUSTED', /budget/);
  hog.dispose();
  expect(await total()).toBe(2 ** 18);
});

test("an op of one's own runs its WGSL on WebGPU and its fallback on the CPU", async () => {
  await gw.shutdown();
  await gw.init({ device: 'cpu', mixedDevices: 'refuse' });
  const definition = {
    name: 'mark',
    inputs: ['x'],
    output: ([{ shape }]) => ({ shape }),
    wgsl: 'fn compute(index: i32) -> f32 { return x[index] + 1.0; }',
    gradient: (dy) => dy.mul(5),
  };
  const mark = gw.defineOp({ ...definition, fallback: ([x]) => x.add(2) });
  for (const [device, expected] of Object.entries({ webgpu: 1, cpu: 2 })) {
    const { value, grad } = gw.valueAndGrad(mark)(gw.to(0, device));
    expect(await arraysOf([value, grad])).toEqual([expected, 5]);
  }
  await expectRejection(gw.defineOp(definition)([0]).data(), 'UNIMPLEMENTED', /^mark: .*fallback/);
});

test('one seed gives the same uniform and integer samples on both devices, and normal ones within rounding', async () => {
  await gw.shutdown();
  await gw.init({ device: 'cpu', threads: 3 });
  const onBoth = (draw) => ['cpu', 'webgpu'].map((device) => gw.withDevice(device, draw));
  for (const shape of [[1], [7], [301, 333]]) {
    for (const draw of [
      () => gw.randomUniform(shape, 0, 1, 'float32', 5),
      () => gw.randomUniform(shape, -3, 0.7, 'float32', 5),
      () => gw.randomUniformInt(shape, -5, 1000, 6),
      () => gw.randomUniformInt(shape, -(2 ** 31), 2 ** 31 - 1, 6),
      () => (gw.setSeed(7), gw.randomUniform([1]), gw.randomUniform(shape)),
    ]) {
      const [cpu, gpu] = await Promise.all(onBoth(draw).map((x) => x.data()));
      expect(cpu.filter((value, i) => value !== gpu[i])).toHaveLength(0);
    }
    for (const normal of [gw.randomNormal, gw.truncatedNormal]) {
      const [cpu, gpu] = onBoth(() => normal(shape, 0, 1, 'float32', 8));
      await expectClose(cpu, await gpu.data());
    }
  }
});
