// What a loaded ONNX model does besides giving the right values, which the interop tests compare with ONNX's own.

import * as gw from 'gradwire';
import { Graph, Session } from 'gradwire/graph';
import { loadModel } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { costOf, useEngine } from '../../support/engine.js';
import { expectClose, expectRejection, expectThrow, range } from '../../support/values.js';
import { BOOL, external, graph, INT64, model, node, stored, value, wholes } from './graphs.js';

useEngine();

const floats = (name, sizes, seed) =>
  stored(
    name,
    sizes,
    Float32Array.from(range(sizes.reduce((a, b) => a * b, 1)), (i) => Math.sin(seed + i * i) / 3),
  );
const noise = (shape) => gw.randomNormal(shape, 0, 1, 'float32', 1);
const SAME = { pads: [1, 1, 1, 1] };

const cnn = (blocks = 1) =>
  model(
    [value('x0', ['batch', 8, 6, 6])],
    [
      ...range(blocks).flatMap((i) => [
        node(`a${i} = Conv(x${i}, w, b)`, SAME),
        `n${i} = BatchNormalization(a${i}, b, b, mean, variance)`,
        `r${i} = Relu(n${i})`,
        node(`c${i} = Conv(r${i}, w)`, SAME),
        `x${i + 1} = Add(c${i}, r${i})`,
      ]),
      `pooled = GlobalAveragePool(x${blocks})`,
      'y = Flatten(pooled)',
    ],
    [value('y', ['batch', 8])],
    [
      floats('w', [8, 8, 3, 3], 1),
      floats('b', [8], 2),
      floats('mean', [8], 3),
      stored('variance', [8], new Float32Array(8).fill(2)),
    ],
  );

function byHand(x, { w, b, mean, variance }) {
  const conv = (images) => images.conv2d(w.transpose([2, 3, 1, 0]), 1, 'same');
  const r = conv(x.transpose([0, 2, 3, 1]))
    .add(b)
    .batchNorm(mean, variance, b, b, 1e-5)
    .relu();
  return conv(r).add(r).mean([1, 2]);
}

describe('a network with its channels first', () => {
  test('takes one dispatch for each convolution, with no transpose between them', async () => {
    const dispatchesOf = async (blocks) => {
      using net = await loadModel(cnn(blocks));
      const x = noise([2, 8, 6, 6]);
      await net.predict(x).data();
      return (await costOf(() => net.predict(x).data())).dispatches;
    };
    expect((await dispatchesOf(4)) - (await dispatchesOf(2))).toBe(4);
  });

  test('states its shapes, and gives an inner value by its name in the file', async () => {
    using net = await loadModel(cnn());
    expect([net.inputs.x0.shape, net.outputs.y.shape]).toEqual([
      [-1, 8, 6, 6],
      [-1, 8],
    ]);
    const x0 = noise([3, 8, 6, 6]);
    const { x1 } = net.run({ x0 }, { outputs: ['x1'] });
    await expectClose(net.run({ x1 }).y, await byHand(x0, net.variables).data());
    using part = await loadModel(cnn(), { outputs: ['a0'] });
    expect(Object.keys(part.variables)).toEqual(['w', 'b']);
  });

  test("sees each new value of a filter, and has gradients in the file's layout", async () => {
    using net = await loadModel(cnn());
    const [x, { w }] = [noise([2, 8, 6, 6]), net.variables];
    const jitted = gw.jit((images) => net.predict(images));
    for (const factor of [1, -2]) {
      w.assign(w.mul(factor));
      const expected = await byHand(x, net.variables).data();
      for (const y of [net.predict(x), jitted(x), (await net.runAsync({ x0: x })).y])
        await expectClose(y, expected);
    }
    const [found, wanted] = [(images) => net.predict(images), (images) => byHand(images, net.variables)].map(
      (f) => gw.grads((images) => f(images).sin())([x, w]),
    );
    for (const i of [0, 1]) await expectClose(found[i], await wanted[i].data());
  });

  test('is frozen at first, and then learns all but its statistics', async () => {
    using net = await loadModel(cnn());
    const trainable = () => Object.keys(net.variables).filter((name) => net.variables[name].trainable);
    expect(trainable()).toEqual([]);
    const data = { x: noise([4, 8, 6, 6]), y: Int32Array.of(5, 5, 5, 5) };
    await nn.fit(net.unfreeze(), data, {
      loss: nn.losses.crossEntropy,
      optimizer: nn.adam({ learningRate: 0.05 }),
      epochs: 30,
    });
    expect([trainable(), await net.predict(data.x).argMax(1).array()]).toEqual([
      ['w', 'b'],
      [5, 5, 5, 5],
    ]);
  });

  test('has a graph that can be stored', async () => {
    using net = await loadModel(cnn());
    const [x0, copy] = [noise([1, 8, 6, 6]), Graph.parse(await net.graph.serialize())];
    await expectClose(new Session(copy).run('y', { x0 }), await net.predict(x0).data());
  });
});

test('a gradient goes straight through quantisation, but not where a value is clipped', async () => {
  const nodes = [
    'q = QuantizeLinear(x, scale)',
    'moved = Transpose(q)',
    'y = DequantizeLinear(moved, scale)',
  ];
  using net = await loadModel(
    model([value('x', [4])], nodes, ['y'], [stored('scale', [], Float32Array.of(0.5))]),
  );
  const { value: y, grad } = gw.valueAndGrad((x) => net.predict(x))([-3, 1.1, 7.3, 200]);
  expect([await y.array(), await grad.array()]).toEqual([
    [0, 1, 7.5, 127.5],
    [0, 1, 1, 0],
  ]);
});

test.each([
  [4, Float32Array.of(0.5, 2), 'q4_f32'],
  [8, Float32Array.of(0.5, 2), 'q8_f32'],
  [4, Uint16Array.of(0x3800, 0x4000), 'q4_0'],
  [8, Uint16Array.of(0x3800, 0x4000), 'q8_0'],
])('the weights of MatMulNBits of %i bits stay packed, and pass a gradient', async (bits, scales, format) => {
  const bytes = Uint8Array.from(range(8 * bits), (i) => 37 * i);
  const product = node('y = com.microsoft.MatMulNBits(x, w, s)', { K: 32, N: 2, bits, block_size: 32 });
  using net = await loadModel(
    model(
      [value('x', ['rows', 32])],
      [product],
      ['y'],
      [stored('w', [2, 1, 4 * bits], bytes), stored('s', [2], scales)],
    ),
  );
  const codes = bits === 8 ? [...bytes] : [...bytes].flatMap((byte) => [byte & 15, byte >> 4]);
  const weights = gw
    .tensor(codes, [2, 32])
    .sub(2 ** (bits - 1))
    .mul([[0.5], [2]]);
  expect(net.variables.w.quantization).toBe(format);
  for (const rows of [1, 40]) {
    const x = noise([rows, 32]);
    await expectClose(net.predict(x), await x.matMul(weights, false, true).data(), 2e-4);
    await expectClose(
      gw.grad((each) => net.predict(each))(x),
      await weights.sum(0).broadcastTo(x.shape).data(),
    );
  }
});

test('external data is read from files beside the model', async () => {
  const weights = [
    external('a', [2], { location: 'data/all.bin', offset: 4 }),
    external('b', [2], { location: 'data/all.bin', offset: 12, length: 8 }),
  ];
  const files = {
    'net.onnx': model([], ['y = Sub(a, b)'], ['y'], weights),
    'data/all.bin': new Uint8Array(Float32Array.of(9, 5, 7, 1, 2).buffer),
  };
  using net = await loadModel(files);
  expect(await net.predict().array()).toEqual([4, 5]);
});

test('a float that decides a size stays a constant', async () => {
  const nodes = ['scales = Mul(half, half)', 'y = Resize(x, , scales)'];
  using net = await loadModel(
    model([value('x', [8])], nodes, ['y'], [stored('half', [1], Float32Array.of(0.5))]),
  );
  expect([net.predict(gw.zeros([8])).shape, net.variables]).toEqual([[2], {}]);
});

test('a branch that does not suit the sizes fails only if it is taken', async () => {
  const branches = {
    then_branch: graph([], ['a = Neg(x)'], ['a']),
    else_branch: graph([], ['b = Reshape(x, three)'], ['b']),
  };
  using net = await loadModel(
    model(
      [value('c', [], BOOL), value('x', ['n'])],
      [node('y = If(c)', branches)],
      ['y'],
      [wholes('three', 3)],
    ),
  );
  expect(await net.predict(true, [1, 2]).array()).toEqual([-1, -2]);
  await expectRejection(net.predict(false, [1, 2]).data(), 'INVALID_ARGUMENT', /"b"/);
  expect(await net.predict(false, [1, 2, 3]).array()).toEqual([1, 2, 3]);
  expect(
    await gw
      .grad((x) => net.predict(true, x))([1, 2, 3])
      .array(),
  ).toEqual([-1, -1, -1]);
});

describe('a size that depends on values', () => {
  const inputs = [value('x', ['n']), value('shape', [2], INT64)];
  const searching = model(
    inputs,
    ['r = Relu(x)', 'at = NonZero(r)', 'picked = Gather(x, at)', 'y = Reshape(picked, shape)'],
    ['y'],
  );

  test('is refused by run, which names runAsync', async () => {
    using net = await loadModel(searching);
    expectThrow(() => net.run({ x: [1], shape: [1, 1] }), 'UNIMPLEMENTED', /"at".*runAsync/);
    expectThrow(() => gw.jit(() => net.runAsync({}))(), 'FAILED_PRECONDITION', /runAsync/);
  });

  test('is found anew by each call, side by side too, and leaves only the results', async () => {
    using net = await loadModel(searching);
    const calls = [
      [
        [1, -2, 3],
        [-1, 1],
      ],
      [
        [1, 2, 3],
        [1, -1],
      ],
      [[-1], [1, -1]],
    ];
    const runAll = () => Promise.all(calls.map(([x, shape]) => net.runAsync({ x, shape })));
    gw.dispose(await runAll());
    const before = gw.memory().numTensors;
    const results = await runAll();
    expect(await Promise.all(results.map(({ y }) => y.array()))).toEqual([[[1], [3]], [[1, 2, 3]], [[]]]);
    gw.dispose(results);
    expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
  });

  test('may be wrong, which names the node', async () => {
    using net = await loadModel(searching);
    await expectRejection(
      net.runAsync({ x: [1, 2, 3], shape: [2, 2] }),
      'INVALID_ARGUMENT',
      /^runAsync: node "y"/,
    );
  });

  test('in a loop that never ends can be aborted', async () => {
    const body = graph(
      [value('i', [], INT64), value('c', [], BOOL), value('v')],
      ['more = Identity(c)', 'at = NonZero(v)', 'next = Neg(v)'],
      ['more', 'next', 'at'],
    );
    using net = await loadModel(model([value('x', [2])], [node('y, all = Loop(, , x)', { body })], ['all']));
    await expectRejection(
      net.runAsync({ x: gw.variable([1, 2]) }, { signal: AbortSignal.timeout(100) }),
      'CANCELLED',
      /runAsync/,
    );
  });
});

test("a folder may have its model in onnx/, as Transformers.js's do", async () => {
  using net = await loadModel({ 'config.json': new Uint8Array(), 'onnx/model.onnx': cnn() });
  expect(Object.keys(net.inputs)).toEqual(['x0']);
});
