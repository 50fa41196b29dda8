// Optimizers, layers and fit with halves, float64 and complex64.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { costOf, useEngine, withFreshEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();

const variableOf = (values, dtype) => gw.variable(values, true, undefined, dtype);
const repeat = (count, step) => range(count).forEach(() => step()?.dispose());

/** The gap between 1 and the next smaller value. */
const GAP_BELOW_ONE = { float16: 2 ** -11, bfloat16: 2 ** -8 };

/** Keras's Adam for one number, in JavaScript's doubles. */
function adamInDoubles(value, gradientAt, rates) {
  let [mean, meanSquare] = [0, 0];
  rates.forEach((rate, i) => {
    const gradient = gradientAt(value);
    mean += (gradient - mean) * (1 - 0.9);
    meanSquare += (gradient ** 2 - meanSquare) * (1 - 0.999);
    const size = (rate * Math.sqrt(1 - 0.999 ** (i + 1))) / (1 - 0.9 ** (i + 1));
    value -= (size * mean) / (Math.sqrt(meanSquare) + 1e-7);
  });
  return value;
}

describe.each([
  ['eagerly', (f) => f],
  ['under jit', gw.jit],
])('%s', (_, wrap) => {
  test.each(['float16', 'bfloat16'])(
    '%s adds up small updates, and an assignment wins over them',
    async (dtype) => {
      const [w, gap] = [variableOf([1, 1, 1], dtype), GAP_BELOW_ONE[dtype]];
      const optimizer = nn.sgd({ learningRate: gap / 8 });
      const step = wrap(() => optimizer.minimize(() => w.sum(), [w]));
      repeat(3, step);
      expect(await w.array()).toEqual([1, 1, 1]);
      w.assign([1, 0, -0.25]);
      repeat(5, step);
      // Below 0.5 in size, values lie half a gap apart.
      expect(await w.array()).toEqual([1 - gap, (-5 * gap) / 8, -0.25 - gap / 2]);
      const loss = step();
      expect([w.dtype, loss.dtype]).toEqual([dtype, dtype]);
    },
  );

  test('Adam follows float16 gradients whose squares float16 cannot hold', async () => {
    const [w, optimizer] = [variableOf([1, 1], 'float16'), nn.adam({ learningRate: 2 ** -13 })];
    const slopes = gw.tensor([2 ** -14, 1000], [2], 'float16');
    repeat(
      8,
      wrap(() => optimizer.minimize(() => w.mul(slopes).sum(), [w])),
    );
    expect(await w.array()).toEqual([1 - 2 ** -10, 1 - 2 ** -10]);
  });

  test('float64 keeps its digits beside other variables, and so does its loss', async () => {
    const [double, single] = [variableOf([0.1], 'float64'), gw.variable([0.1])];
    const optimizer = nn.adam({ learningRate: 0.01 });
    const step = wrap(() =>
      optimizer.minimize(() => double.square().add(single.square()).sum(), [double, single]),
    );
    expect(await step().item()).toBe(0.1 ** 2 + Math.fround(Math.fround(0.1) ** 2));
    optimizer.learningRate = 0.003;
    repeat(2, step);
    const expected = adamInDoubles(0.1, (w) => 2 * w, [0.01, 0.003, 0.003]);
    await expectClose(double, [expected], 1e-14);
    await expectClose(single, [expected]);
    expect([double.device, single.device]).toEqual(['cpu', gw.ones([2]).device]);
  });

  test.each(['float16', 'float64'])(
    'a %s gradient that is not finite leaves out the whole step',
    async (dtype) => {
      const [w, other, optimizer] = [variableOf([0, 1], dtype), gw.variable([1]), nn.adam()];
      const step = wrap(() => optimizer.minimize(() => w.sqrt().sum().add(other.sum()), { other, w }));
      await expectRejection(step().item(), 'INVALID_ARGUMENT', /the gradient of w/);
      expect(await arraysOf([w, other])).toEqual([[0, 1], [1]]);
    },
  );
});

describe('optimizers', () => {
  test('take float64 losses and gradients that float32 cannot hold, up to their own limit', async () => {
    const [w, optimizer] = [variableOf([1], 'float64'), nn.adam({ learningRate: 0.5 })];
    expect(await optimizer.minimize(() => w.mul(1e100).sum(), [w]).item()).toBe(1e100);
    await expectRejection(
      optimizer.minimize(() => w.mul(1e200).sum(), [w]).item(),
      'INVALID_ARGUMENT',
      /gradient/,
    );
    await expectClose(w, [0.5], 1e-14);
  });

  test.each([
    ['piecewise', [[0], [0.1, 0.3]], 0.1 + 0.3],
    ['cosine', [0.1, 3], 0.1 + 0.075],
    ['exponential', [0.1, 1, 0.7], 0.1 + 0.07],
  ])('run the schedule %s in float64', async (name, args, sum) => {
    const [w, optimizer] = [
      variableOf([0], 'float64'),
      nn.sgd({ learningRate: nn.schedules[name](...args) }),
    ];
    repeat(2, () => optimizer.applyGradients([[-1]], [w]));
    await expectClose(w, [sum], 1e-14);
  });

  test("keep a given gradient's digits, and refuse whole numbers", async () => {
    const [half, double] = [variableOf([0], 'float16'), variableOf([0], 'float64')];
    nn.sgd({ learningRate: 2 ** 30 }).applyGradients([gw.tensor([2 ** -30]), [0.1]], [half, double]);
    expect(await arraysOf([half, double])).toEqual([[-1], [-0.1 * 2 ** 30]]);
    const count = variableOf([1], 'int64');
    expectThrow(
      () => nn.sgd().applyGradients([[1]], [count]),
      'INVALID_ARGUMENT',
      /int64.*cannot be trained/,
    );
  });

  // The gradient of |w| at 3 + 4i is 0.6 + 0.8i, whose squared size is 1.
  test.each([
    ['sgd', { momentum: 0.5, globalClipNorm: 0.5 }, 0.5],
    ['adam', { epsilon: 0 }, 1],
    ['adamW', { epsilon: 1e-12, weightDecay: 0.1 }, 1.5],
    ['rmsprop', { rho: 0.75, momentum: 0.5 }, 2],
    ['rmsprop', { rho: 0.5, centered: true }, 2],
  ])('move a complex64 straight downhill: %s with %j', async (name, options, distance) => {
    const w = gw.variable(gw.complex([3], [4]));
    const loss = nn[name]({ learningRate: 1, ...options }).minimize(() => w.abs().sum(), [w]);
    await expectClose(loss, [5]);
    await expectClose(w, [0.6 * (5 - distance), 0.8 * (5 - distance)]);
  });

  test('update a half and its state in place', async () => {
    const w = gw.variable(noise([100, 101]).tensor.cast('float16'));
    const [gradient, optimizer] = [noise(w.shape, 2).tensor, nn.adam()];
    const before = gw.memory().numBytes;
    optimizer.applyGradients([gradient], [w]);
    // Two moments and the master in float32, and the count of steps.
    expect(gw.memory().numBytes - before).toBe(3 * 4 * w.size + 4);
    const cost = await costOf(() => optimizer.applyGradients([gradient], [w]));
    expect(cost.deviceBytes).toBeLessThan(w.size);
  });

  test("clip by a norm that is past their gradients' dtype", async () => {
    const [half] = nn.clipByGlobalNorm([gw.fill([4], 60000, 'float16')], 2 ** -10);
    expect([half.dtype, await half.array()]).toEqual(['float16', Array(4).fill(2 ** -11)]);
    const mixed = nn.clipByGlobalNorm([gw.tensor([3e200, 4e200], [2], 'float64'), gw.tensor([1, 1])], 0.1);
    expect(mixed.map(({ dtype, device }) => [dtype, device])).toEqual([
      ['float64', 'cpu'],
      ['float32', half.device],
    ]);
    await expectClose(mixed[0], [0.06, 0.08], 1e-14);
  });
});

describe('a module that is cast', () => {
  test('keeps its sharing, what is frozen, its whole numbers, and float32 statistics', async () => {
    class Model extends nn.Module {
      norm = nn.batchNorm(2).freeze();
      scale = gw.variable([1 + 2 ** -10, 70000], true, 'scale');
      again = [new Map([['scale', this.scale]])];
      count = variableOf([1], 'int32');
    }
    const model = new Model();
    const before = gw.memory().numBytes;
    expect(model.cast('float16')).toBe(model);
    expect(before - gw.memory().numBytes).toBe(3 * 2 * 2);
    expect(model.again[0].get('scale')).toBe(model.scale);
    expect(await model.scale.array()).toEqual([1 + 2 ** -10, Infinity]);
    expect(model.norm.gamma.trainable).toBe(false);
    expect(model.unfreeze().summary().split('\n')).toEqual([
      'Parameter            Shape  Values  Trainable  Dtype',
      'norm.gamma           [2]         2  yes        float16',
      'norm.beta            [2]         2  yes        float16',
      'norm.movingMean      [2]         2  no         float32',
      'norm.movingVariance  [2]         2  no         float32',
      'scale                [2]         2  yes        float16',
      'count                [1]         1  yes        int32',
      '11 values, 7 of them trainable, in 32 bytes',
    ]);
    expect(model.cast('float64').norm.movingMean.dtype).toBe('float64');
    expect(model.cast('bfloat16').scale.device).toBe(model.count.device);
    expectThrow(() => model.cast('int8'), 'INVALID_ARGUMENT', /^cast: the dtype/);
    expectThrow(() => Object.freeze(model).cast('float32'), 'INVALID_ARGUMENT', /"scale" is read-only/);
    expect(model.norm.gamma.dtype).toBe('bfloat16');
  });

  const [rows, images] = [
    [2, 3, 4],
    [2, 4, 4, 2],
  ];
  const LAYERS = [
    ['dense', [4, 3, { activation: 'gelu' }], rows],
    ['conv1d', [4, 2, 2], rows],
    ['conv2d', [2, 3, 2], images],
    ['conv3d', [2, 2, 2], [1, 2, 3, 3, 2]],
    ['depthwiseConv2d', [2, 2], images],
    ['conv2dTranspose', [2, 3, 2, { strides: 2 }], images],
    ['maxPool2d', [], images],
    ['avgPool1d', [], rows],
    ['globalAvgPool', [], images],
    ['dropout', [0.25], rows],
    ['batchNorm', [4], rows],
    ['layerNorm', [4], rows],
    ['rmsNorm', [4], rows],
    ['multiHeadAttention', [4, 2, { causal: true, rotary: true }], rows],
    ['lstm', [4, 3], rows],
    ['gru', [4, 3, { returnSequences: true }], rows],
  ];

  // layers.test.ts holds the float32 layers to Keras. Each tolerance is about ten roundings of the narrower dtype.
  describe.each([
    ['float16', 5e-3],
    ['bfloat16', 4e-2],
    ['float64', 1e-5],
  ])('to %s', (dtype, tolerance) => {
    test.each(LAYERS)(
      "has %s in that dtype, near float32's values and gradients",
      async (name, args, shape) => {
        const run = (given) => {
          gw.setSeed(1);
          const layer = nn[name](...args)
            .cast(dtype)
            .cast(given);
          const x = gw.variable(noise(shape).tensor.cast(dtype).cast(given));
          const sources = [x, ...Object.values(layer.parameters()).filter(({ trainable }) => trainable)];
          const tape = new gw.GradientTape();
          const y = tape.record(() => layer.call(x, { training: true }));
          const gradients = tape.gradient(y, sources, {
            outputGradients: noise(y.shape, 2).tensor.cast(given),
          });
          return [y, gw.concat(gradients.map((each) => each.flatten()))];
        };
        const [actual, expected] = [run(dtype), run('float32')];
        for (const [i, each] of actual.entries()) {
          expect(each.dtype).toBe(dtype);
          await expectClose(each, await expected[i].data(), tolerance);
        }
      },
    );

    test('decodes with a cache of that dtype', async () => {
      const layer = nn.multiHeadAttention(4, 2, { causal: true, rotary: true }).cast(dtype);
      const [x, cache] = [noise(rows).tensor.cast(dtype), layer.newCache(2, 3)];
      const next = gw.jit((token) => layer.call(token, { cache }));
      const decoded = gw.concat(
        x.split(3, 1).map((token) => next(token)),
        1,
      );
      expect([decoded.dtype, cache.keys.dtype]).toEqual([dtype, dtype]);
      await expectClose(decoded, await layer.call(x).data(), tolerance);
    });
  });

  test('gives its dtype to plain values and whole numbers, but promotes with floats', async () => {
    const model = nn.sequential([nn.dense(1, 1, { kernelInitializer: nn.initializers.ones })]);
    expect(
      await model
        .cast('float64')
        .call([[0.1]])
        .item(),
    ).toBe(0.1);
    model.cast('float16');
    const inputs = [[[1]], gw.ones([1, 1], 'uint8'), gw.ones([1, 1])];
    expect(inputs.map((x) => model.call(x).dtype)).toEqual(['float16', 'float16', 'float32']);
  });

  test('takes the statistics of float16 in float32', async () => {
    const norm = nn.batchNorm(1, { momentum: 0.5 }).cast('float16');
    const y = norm.call(gw.tensor([[-999], [1001]], [2, 1], 'float16'), { training: true });
    expect(await arraysOf([y, norm.movingMean, norm.movingVariance])).toEqual([
      [[-1], [1]],
      [0.5],
      [500000.5],
    ]);
    expect(norm.call(y).dtype).toBe('float16');
  });

  test('looks up ids of any width, and does not wrap a large one', async () => {
    const table = nn.embedding(3, 1, { initializer: () => [[5], [6], [7]] }).cast('float16');
    for (const dtype of ['int64', 'uint64', 'uint8', 'float16', 'float64'])
      expect(await table.call(gw.tensor([2, 0], [2], dtype)).array()).toEqual([[7], [5]]);
    const large = gw.tensor([2n ** 32n, 0n], [2], 'int64');
    await expectRejection(table.call(large).array(), 'INVALID_ARGUMENT', /out of range/);
  });
});

describe('scores', () => {
  test.each([0, 0.1])(
    'of float16 do not overflow in their sums, with a smoothing of %d',
    async (labelSmoothing) => {
      const logits = gw.tensor([[0, 1000]], [1, 2], 'float16').tile([101, 1]);
      const labels = gw.tensor([...Array(100).fill(0), 255], [101], 'uint8');
      const loss = nn.losses.crossEntropy(labels, logits, { ignoreLabel: 255, labelSmoothing });
      expect([loss.dtype, await loss.item()]).toEqual(['float16', 1000 - 500 * labelSmoothing]);
    },
  );

  test('of float64 keep its digits', async () => {
    const logits = gw.tensor([[0.1, 0.3]], [1, 2], 'float64');
    const total = Math.log(Math.exp(0.1) + Math.exp(0.3));
    await expectClose(nn.losses.crossEntropy([1], logits), [total - 0.3], 1e-14);
    await expectClose(nn.losses.crossEntropy([[0.1, 0.9]], logits), [total - 0.01 - 0.27], 1e-14);
  });

  test('weigh each batch by a count that bfloat16 would round', async () => {
    const batch = (count, value) => ({
      x: gw.fill([count, 1], value, 'bfloat16'),
      y: gw.zeros([count, 1], 'bfloat16'),
    });
    const loss = (y, x) => gw.losses.absoluteDifference(y, x, gw.onesLike(x));
    const scores = await nn.evaluate(nn.sequential([]), [batch(257, 0), batch(1, 1)], { loss });
    expect(scores.loss).toBe(1 / 258);
  });
});

test.each([
  ['float16', 'uint8'],
  ['bfloat16', 'int64'],
  ['float64', 'uint64'],
])('fit trains %s on %s labels', async (dtype, ofLabels) => {
  gw.setSeed(1);
  const x = noise([64, 2]).tensor.cast(dtype);
  const data = { x, y: x.sum(1).greater(0).cast(ofLabels) };
  const model = nn.sequential([nn.batchNorm(2, { momentum: 0.5 }), nn.dense(2, 2)]).cast(dtype);
  const scoring = {
    loss: (y, logits) => nn.losses.crossEntropy(y, logits, { ignoreLabel: -100 }),
    metrics: {
      accuracy: nn.metrics.accuracy,
      both: (y, logits) => nn.metrics.topKAccuracy(y, logits, { k: 2 }),
    },
  };
  const optimizer = nn.adamW({ learningRate: 0.2, globalClipNorm: 1 });
  await nn.fit(model, data, { ...scoring, optimizer, epochs: 10, earlyStopping: true });
  const { accuracy, both } = await nn.evaluate(model, data, scoring);
  expect([accuracy > 0.9, both, model.layers[1].kernel.dtype]).toEqual([true, 1, dtype]);
});

test('the copies that float64 needs are made even where mixing devices is refused', () =>
  withFreshEngine({ mixedDevices: 'refuse' }, async () => {
    const [layer, double] = [nn.dense(1, 1), variableOf([[0], [0]], 'float64')];
    const [none, three] = [variableOf([], 'float64'), gw.tensor([[3]], [1, 1], 'float64')];
    layer.assign({ kernel: three }, { partial: true });
    const optimizer = nn.sgd({ learningRate: 1, globalClipNorm: 2.5 });
    optimizer.applyGradients([three, [[4], [0]], []], [layer.kernel, double, none]);
    await expectClose(layer.kernel, [1.5]);
    await expectClose(double, [-2, 0], 1e-14);
  }));
