import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise, range } from '../support/values.js';
import { layers, scores } from './keras-layers.json';

useEngine();

const tensorOf = ({ data, shape, dtype }) => gw.tensor(data, shape, dtype);
const mapValues = (object, f) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, f(value)]));
const build = ({ make, args }) => nn[make](...args.map((arg) => (arg.make ? build(arg) : arg)));

test.each(layers)("$make($args) has Keras's values and gradients", async (each) => {
  using layer = build(each);
  layer.assign(mapValues(each.weights, tensorOf));
  const options = mapValues(each.options, (value) => (value.data ? tensorOf(value) : value));
  const [x, tape] = [tensorOf(each.x), new gw.GradientTape()];
  if (each.dx) tape.watch(x);
  const y = tape.record(() => layer.call(x, options));
  const [dx, gradients] = tape.gradient(
    tape.record(() => y.sin().sum()),
    [each.dx ? x : [], layer.parameters()],
  );
  expect(y.shape).toEqual(each.y.shape);
  await expectClose(y, each.y.data);
  if (each.dx) await expectClose(dx, each.dx.data);
  // They are compared as one vector, because that of the keys' bias is nothing but rounding.
  const names = Object.keys(each.gradients);
  if (names.length > 0)
    await expectClose(
      gw.concat(names.map((name) => gradients[name].flatten())),
      names.map((name) => each.gradients[name].data),
    );
  for (const [name, { data }] of Object.entries(each.after)) await expectClose(layer[name], data);
});

test.each(scores)(
  "$name with $options is Keras's, and refuses other shapes",
  async ({ name, options, targets, outputs, score }) => {
    const [space, key] = name.split('.');
    await expectClose(nn[space][key](tensorOf(targets), tensorOf(outputs), options), [score]);
    expectThrow(
      () => nn[space][key](gw.zeros([5, 1]), gw.zeros([5, 3]), options),
      'INVALID_ARGUMENT',
      /\[5, 1\]/,
    );
  },
);

test('labels may be plain numbers, but not fractions', async () => {
  const logits = gw.zeros([2, 4]);
  await expectClose(nn.losses.crossEntropy([0, 3], logits), [Math.log(4)]);
  await expectRejection(nn.losses.crossEntropy([0, 1.5], logits).data(), 'INVALID_ARGUMENT', /crossEntropy/);
  expectThrow(() => nn.losses.crossEntropy([0], gw.zeros([1, 1])), 'INVALID_ARGUMENT', /binaryCrossEntropy/);
});

describe('a module', () => {
  class Tower extends nn.Module {
    embed = nn.dense(2, 2, { useBias: false });
    blocks = [nn.sequential({ norm: nn.batchNorm(2), drop: nn.dropout(0.5) })];
    tied = this.embed;
    scale = gw.variable(3);
    forward(x, options) {
      return this.blocks[0].call(this.embed.call(x), options).mul(this.scale);
    }
  }
  const trainableIn = (module) =>
    Object.keys(module.parameters()).filter((name) => module.parameters()[name].trainable);

  test('names its variables by path, and a shared one once', () => {
    expect(new Tower().summary().split('\n')).toEqual([
      'Parameter                     Shape   Values  Trainable',
      'embed.kernel                  [2, 2]       4  yes',
      'blocks.0.norm.gamma           [2]          2  yes',
      'blocks.0.norm.beta            [2]          2  yes',
      'blocks.0.norm.movingMean      [2]          2  no',
      'blocks.0.norm.movingVariance  [2]          2  no',
      'scale                         []           1  yes',
      '13 values, 9 of them trainable',
    ]);
  });

  test('leaves only its result, and frees its variables', () => {
    const x = gw.ones([3, 2]);
    gw.tidy(() => x.add(0));
    const { numTensors } = gw.memory();
    const model = new Tower();
    model.call(x, { training: true }).dispose();
    model.dispose();
    expect(gw.memory().numTensors).toBe(numTensors);
  });

  test('drops values only in training', async () => {
    const [layer, x] = [nn.dropout(0.5), gw.ones([100])];
    expect(new Set(await layer.call(x).data())).toEqual(new Set([1]));
    expect(new Set(await layer.call(x, { training: true }).data())).toEqual(new Set([0, 2]));
  });

  test('when frozen keeps its statistics, which unfreezing does not make trainable', async () => {
    const model = new Tower();
    const before = trainableIn(model);
    model.blocks[0].freeze();
    expect(trainableIn(model)).toEqual(['embed.kernel', 'scale']);
    model.call(noise([4, 2]).tensor, { training: true });
    expect(await model.blocks[0].layers.norm.movingMean.array()).toEqual([0, 0]);
    expect(trainableIn(model.unfreeze())).toEqual(before);
  });

  test('takes values by name, all or nothing', async () => {
    const layer = nn.dense(1, 1);
    expectThrow(
      () => layer.assign({ kernel: [1, 2], other: [1] }),
      'INVALID_ARGUMENT',
      /"kernel" has shape \[1, 1\], not \[2\]\n.*"bias" was not given\n.*"other" is not/,
    );
    layer.assign({ bias: [5], other: [1] }, { partial: true });
    expect(await layer.call([[0]]).array()).toEqual([[5]]);
  });

  test('says which layer refused its input', () => {
    const model = nn.sequential([nn.flatten(), gw.relu, nn.dense(5, 2)]);
    expectThrow(
      () => model.call(gw.ones([1, 2, 3])),
      'INVALID_ARGUMENT',
      /^layer 2: dense: it takes 5 features.*\[1, 6\]/,
    );
    expectThrow(
      () => nn.dense(2, 2, { activation: 'swish' }),
      'INVALID_ARGUMENT',
      /^dense: the activation must be one of/,
    );
    expectThrow(() => nn.dense({ units: 2 }), 'INVALID_ARGUMENT', /^dense: inputs must be a whole number/);
    expectThrow(() => nn.multiHeadAttention(10, 4), 'INVALID_ARGUMENT', /headSize/);
    expectThrow(() => nn.sequential([3]), 'INVALID_ARGUMENT', /layer 0 must be/);
  });
});

describe('initializers', () => {
  test.each([
    ['glorotUniform', 2 / (9 * 40 + 9 * 60)],
    ['glorotNormal', 2 / (9 * 40 + 9 * 60)],
    ['heUniform', 2 / (9 * 40)],
    ['heNormal', 2 / (9 * 40)],
    ['lecunNormal', 1 / (9 * 40)],
  ])('%s has its variance', async (name, variance) => {
    gw.setSeed(1);
    await expectClose(nn.initializers[name]([3, 3, 40, 60]).square().mean(), [variance], 0.03);
  });

  test.each([[[24, 24]], [[8, 32]], [[2, 20, 3]], [[1, 1]]])('orthogonal %j is', async (shape) => {
    const matrix = nn.initializers.orthogonal(shape).reshape([-1, shape.at(-1)]);
    const isTall = matrix.shape[0] > matrix.shape[1];
    await expectClose(matrix.matMul(matrix, isTall, !isTall), await gw.eye(Math.min(...matrix.shape)).data());
  });
});

test.each(['lstm', 'gru'])('%s goes on from the state that it gave', async (name) => {
  const [layer, x] = [nn[name](3, 4), noise([2, 6, 3]).tensor];
  const [early, late] = x.split(2, 1);
  const { outputs, state } = layer.run(early);
  await expectClose(
    gw.concat([outputs, layer.run(late, { state }).outputs], 1),
    await layer.run(x).outputs.data(),
  );
  expectThrow(
    () => layer.call(x, { state: state.map((each) => each.slice(0, 1)) }),
    'INVALID_ARGUMENT',
    /state must have shape \[2, 4\]/,
  );
});

describe('attention', () => {
  test.each([false, true])(
    'rotary positions, interleaved %s, turn each pair by its angle',
    async (interleaved) => {
      const layer = nn.multiHeadAttention(4, 1, {
        rotary: { base: 100, interleaved },
        useBias: false,
        kernelInitializer: () => gw.eye(4),
      });
      const cache = layer.newCache(1, 3);
      for (const length of [2, 1]) layer.call(gw.tensor([1, 2, 3, 4]).broadcastTo([1, length, 4]), { cache });
      const turned = (x, y, angle) => [
        x * Math.cos(angle) - y * Math.sin(angle),
        x * Math.sin(angle) + y * Math.cos(angle),
      ];
      const rowAt = (position) => {
        const [fast, slow] = interleaved
          ? [turned(1, 2, position), turned(3, 4, position / 10)]
          : [turned(1, 3, position), turned(2, 4, position / 10)];
        return interleaved ? [fast, slow] : [fast[0], slow[0], fast[1], slow[1]];
      };
      await expectClose(cache.keys, range(3).map(rowAt));
    },
  );

  test('decoding through a cache gives what the whole sequence does, with one trace and no new memory', async () => {
    const layer = nn.multiHeadAttention(16, 4, { keyHeads: 2, causal: true, rotary: true });
    const x = noise([2, 8, 16]).tensor;
    const [prompt, ...tokens] = x.split([3, 1, 1, 1, 1, 1], 1);
    using cache = layer.newCache(2, 4096);
    using decode = gw.jit((token) => layer.call(token, { cache }));
    const outputs = [layer.call(prompt, { cache }), decode(tokens[0]), decode(tokens[1])];
    const cost = await costOf(() => outputs.push(...tokens.slice(2).map((token) => decode(token))));
    await expectClose(gw.concat(outputs, 1), await layer.call(x).data());
    expect([decode.traceCount, cost.pipelinesCompiled, await cache.length.item()]).toEqual([1, 0, 8]);
    expect(cost.peakDeviceBytes).toBeLessThan(cache.keys.size);
    cache.reset();
    await expectClose(layer.call(prompt, { cache }), await outputs[0].data());
  });

  test('a token past the capacity fails, and leaves the cache as it was', async () => {
    const layer = nn.multiHeadAttention(4, 1);
    const [cache, x] = [layer.newCache(1, 3), noise([1, 2, 4]).tensor];
    layer.call(x, { cache });
    await expectRejection(layer.call(x, { cache }).data(), 'INVALID_ARGUMENT', /cache/);
    expect(await cache.length.item()).toBe(2);
    await gw.sync();
    expectThrow(() => layer.call(gw.ones([2, 1, 4]), { cache }), 'INVALID_ARGUMENT', /do not fit a cache/);
  });
});
