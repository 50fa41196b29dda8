// What a module is given, and what it keeps, is never passed over without a word.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise } from '../support/values.js';

useEngine();

const { meanSquaredError: loss } = nn.losses;

describe('the options of a call', () => {
  const x = () => gw.ones([1, 2, 2]);

  test.each([
    ['masks', () => nn.lstm(2, 2).call(x(), { masks: [[true, false]] })],
    ['masks', () => nn.gru(2, 2).run(x(), { masks: [[true, false]] })],
    ['train', () => nn.dropout(0.5).call(x(), { train: true })],
    ['mask', () => nn.dense(2, 2).call(x(), { mask: [[true, false]] })],
    ['causal', () => nn.multiHeadAttention(2, 1).call(x(), { causal: true })],
    ['train', () => nn.sequential([nn.sequential([nn.dropout(0.5)]), (y) => y]).call(x(), { train: true })],
  ])('%s is refused', (name, call) =>
    expectThrow(call, 'INVALID_ARGUMENT', `an option must be .*not "${name}"`),
  );

  test("those of a user's module, or of one layer in a sequence, pass through the others", async () => {
    class Scaled extends nn.Module {
      dropout = nn.dropout(0.5);
      forward(y, options) {
        return this.dropout.call(y, { ...options, ...options.more }).mul(options.scale);
      }
    }
    const model = nn.sequential([nn.flatten(), new Scaled()]);
    expect(await model.call(x(), { scale: 3 }).array()).toEqual([[3, 3, 3, 3]]);
    expectThrow(() => model.call(x(), { more: { train: true } }), 'INVALID_ARGUMENT', /not "train"/);
    const masked = nn.sequential([nn.dense(2, 2), nn.lstm(2, 3)]).call(x(), { mask: [[false, false]] });
    expect(await masked.array()).toEqual([[0, 0, 0]]);
  });
});

describe('the mask of attention', () => {
  const [q, k] = [() => gw.zeros([2, 1, 1, 1]), () => gw.zeros([2, 1, 2, 1])];
  const attend = (mask) => gw.attention(q(), k(), gw.tensor([1, 3, 10, 30], [2, 1, 2, 1]), { mask });

  test('as int32 hides the keys that have 0, and as float32 is added', async () => {
    await expectClose(attend(Int32Array.of(1, 0)), [1, 10]);
    await expectClose(attend(gw.tensor([1, 0, 0, 1], [2, 2], 'int32')), [1, 30]);
    await expectClose(attend(gw.tensor([Math.log(3), 0])), [1.5, 15]);
    await expectClose(attend([-Infinity, 0]), [3, 30]);
  });

  test('is refused where it could mean two things', async () => {
    expectThrow(() => attend([1, 0]), 'INVALID_ARGUMENT', /could hide the keys .* or be added/);
    const mask = gw.ones([2, 2], 'int32');
    expectThrow(
      () => gw.attention(k(), k(), k(), { mask }),
      'INVALID_ARGUMENT',
      /\[batch, keys\] or \[queries/,
    );
    await expectRejection(
      attend(Int32Array.of(0, -10000)).data(),
      'INVALID_ARGUMENT',
      /-10000.*holds 0 or 1/,
    );
  });

  test.each([2, 3])('of rank 3 belongs to each of %d examples in a layer with 2 heads', async (batch) => {
    const [layer, x] = [nn.multiHeadAttention(4, 2), noise([batch, 3, 4]).tensor];
    const mask = noise([batch, 3, 3], 2).tensor.greater(-0.3);
    const masks = mask.unstack();
    const alone = x.split(batch).map((example, i) => layer.call(example, { mask: masks[i] }));
    await expectClose(layer.call(x, { mask }), await gw.concat(alone).data());
  });
});

describe('freeze', () => {
  const newModel = () =>
    nn.sequential([nn.dense(1, 1), nn.dense(1, 1, { kernelInitializer: nn.initializers.ones })]);
  const data = { x: [[1]], y: [[50]] };

  test('stops a step that was traced before it, and unfreeze starts it again', async () => {
    const [model, optimizer] = [newModel(), nn.sgd({ learningRate: 1e-4 })];
    const inner = gw.jit(() =>
      optimizer.minimize(() => loss(data.y, model.call(data.x)), model.parameters()),
    );
    const step = gw.jit(() => inner());
    const moved = async () => {
      const before = model.layers.map(({ bias }) => bias.clone());
      step();
      return gw.concat(model.layers.map(({ bias }, i) => bias.notEqual(before[i]))).array();
    };
    inner();
    expect(await moved()).toEqual([1, 1]);
    model.layers[0].freeze();
    expect(await moved()).toEqual([0, 1]);
    model.layers[0].unfreeze();
    expect(await moved()).toEqual([1, 1]);
  });

  test('takes effect during fit', async () => {
    const model = newModel();
    const biases = [];
    const onEpoch = async () => {
      model.layers[0].freeze();
      biases.push(await Promise.all(model.layers.map(({ bias }) => bias.item())));
    };
    await nn.fit(model, data, { loss, optimizer: nn.adam(), epochs: 2, onEpoch });
    expect(biases[1][0]).toBe(biases[0][0]);
    expect(biases[1][1]).not.toBe(biases[0][1]);
  });

  test('does not have two steps that freeze in turn traced for ever', () => {
    const [model, optimizer] = [newModel(), nn.sgd()];
    const steps = [0, 1].map((own) =>
      gw.jit(() => {
        model.layers.forEach((layer, i) => (i === own ? layer.unfreeze() : layer.freeze()));
        optimizer.minimize(() => model.call(data.x).sum(), model.parameters());
      }),
    );
    for (let turn = 0; turn < 10; turn++) steps[turn % 2]();
    expect(Math.max(...steps.map(({ traceCount }) => traceCount))).toBeLessThanOrEqual(2);
  });
});

describe('a layer in a private field', () => {
  class Net extends nn.Module {
    body = nn.dense(1, 2);
    #head = nn.dense(2, 1, { useBias: false });
    constructor(use = (y) => y) {
      super();
      this.use = use;
    }
    get head() {
      return this.#head;
    }
    forward(x) {
      const y = this.body.call(x);
      return y.sum(-1, true).add(this.use(this.#head.call(y)));
    }
  }
  const data = { x: [[1]], y: [[2]] };
  const step = (model, variables = model.parameters()) =>
    nn.sgd().minimize(() => loss(data.y, model.call(data.x)), variables);
  const REFUSAL =
    /Net computes with the variable "kernel" of shape \[2, 1\], which is not among its parameters/;

  test('is refused by fit and by minimize', async () => {
    expectThrow(() => step(new Net()), 'FAILED_PRECONDITION', REFUSAL);
    await expectRejection(
      nn.fit(new Net(), data, { loss, optimizer: nn.sgd() }),
      'FAILED_PRECONDITION',
      REFUSAL,
    );
  });

  test('may stay if it is frozen, listed or behind stopGradient', async () => {
    const [frozen, listed] = [new Net(), new Net()];
    frozen.head.freeze();
    const losses = [
      step(frozen),
      step(listed, [listed.parameters(), listed.head.parameters()]),
      step(new Net(gw.stopGradient)),
    ];
    expect(await gw.stack(losses).isFinite().array()).toEqual([1, 1, 1]);
  });

  test('is not confused with a model or a layer that is left out on purpose', async () => {
    const [generator, critic] = [nn.sequential([nn.dense(1, 1), nn.dense(1, 1)]), nn.dense(1, 1)];
    const before = await critic.kernel.array();
    nn.sgd().minimize(() => critic.call(generator.call(data.x)).sum(), generator.layers[1].parameters());
    expect(await critic.kernel.array()).toEqual(before);
  });
});

test('dispose frees everything that has a dispose', () => {
  const { numTensors } = gw.memory();
  const [model, optimizer] = [nn.dense(1, 1), nn.adam()];
  const step = gw.jit(() => void optimizer.minimize(() => model.call([[1], [2]]).sum(), model.parameters()));
  step();
  const own = {
    table: gw.ones([2]),
    dispose() {
      gw.dispose(this);
    },
  };
  gw.dispose({ model, rest: [optimizer, step, own] });
  expect(gw.memory().numTensors).toBe(numTensors);
});
