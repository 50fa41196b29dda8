// What TensorFlow makes of an exported model: its names, its variables, and whole programs.

import * as gw from 'gradwire';
import { saveModel } from 'gradwire/io';
import { Graph } from 'gradwire/graph';
import { adam } from 'gradwire/nn';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { attentionBlock, cnn, mlp, trained } from '../io/export-models.js';
import { useEngine } from '../support/engine.js';
import { expectClose, noise, range } from '../support/values.js';
import { plain, useFolder, usePython } from './python.js';

useEngine();
const [folder, python] = [useFolder(), usePython('exported')];

let count = 0;
async function exported(f, args) {
  const path = join(folder, `model-${count++}`);
  await saveModel(path, f, args);
  return path;
}

async function expectSame(actual, expected, where = 'the result') {
  if (!(expected instanceof gw.Tensor)) {
    expect(Object.keys(actual).sort()).toEqual(Object.keys(expected).sort());
    for (const key in expected) await expectSame(actual[key], expected[key], `${where}.${key}`);
    return;
  }
  const wanted = await plain(expected);
  if (wanted.dtype !== 'float32') return expect(actual, where).toEqual(wanted);
  expect([actual.dtype, actual.shape], where).toEqual([wanted.dtype, wanted.shape]);
  await expectClose({ data: () => actual.values }, wanted.values).catch((error) => {
    throw new Error(`${where}: ${error.actual}`);
  });
}

const expectExports = async (f, ...args) =>
  expectSame(await python('call', await exported(f, args), args), f(...args));

/** Exports once, with the first axis of each argument open. */
async function expectExportsAnyBatch(f, argsOf, sizes = [1, 2, 5, 12]) {
  const path = await exported(
    f,
    argsOf(1).map(({ dtype, shape }) => ({ dtype, shape: shape.with(0, -1) })),
  );
  for (const size of sizes)
    await expectSame(await python('call', path, argsOf(size)), f(...argsOf(size)), `at ${size}`);
  return path;
}

const floats = (...shape) => noise(shape, shape.length + shape.at(-1) || 1).tensor;
const ints = (values, shape?) => gw.tensor(values, shape, 'int32');
const withGradients =
  (f) =>
  (...xs) => [
    f(...xs),
    ...gw.grads((...ys) =>
      f(...ys)
        .sin()
        .sum(),
    )(xs),
  ];

describe('the signature', () => {
  test('names tensors by their keys, or else by their places', async () => {
    const f = (x, { mask, state, training }) => ({
      'top/1': x.mul(mask),
      rest: [state[0].add(training ? 1 : 2)],
    });
    const [x, mask, state] = [floats(2), gw.tensor([true, false]), ints(4)];
    const path = await exported(f, [x, { state: [state], mask, training: false }]);
    expect(await python('describe', path)).toEqual({
      inputs: { input_0: ['float32', [2]], mask: ['bool', [2]], state_0: ['int32', []] },
      outputs: { 'top/1': ['float32', [2]], rest_0: ['int32', []] },
    });
    const expected = { 'top/1': x.mul(mask), rest_0: ints(6) };
    for (const way of ['serve', 'serve_in_session'])
      await expectSame(await python(way, path, { input_0: x, mask, state_0: state }), expected);
    await expectSame(
      await python('call', path, [x, { mask, state: [state] }]),
      f(x, { mask, state: [state] }),
    );
  });

  test('takes a lone input without its name', async () => {
    const path = await exported(
      gw.jit((x) => x.neg()),
      [Float32Array.of(0, 0)],
    );
    await expectSame(await python('serve_unnamed', path, gw.tensor([1, -2])), {
      output_0: gw.tensor([-1, 2]),
    });
  });

  test('keeps apart more than ten tensors, and keys that Python would refuse or sort otherwise', async () => {
    const keys = ['in', 'a b', 'a_b', '2d', 'é', '\u{1F600}', '\uFB01', 'Z', 'self', ''];
    const args = [
      Object.fromEntries(keys.map((key, i) => [key, gw.scalar(i)])),
      ...range(12).map((i) => gw.scalar(20 + i)),
    ];
    const path = await exported((named, ...rest) => [named, rest], args);
    await expectSame(await python('call', path, args), [args[0], args.slice(1)]);
    const names = Object.keys((await python('describe', path)).inputs);
    expect(names).toEqual(expect.arrayContaining(['in_', 'a_b', 'a_b_1', 'input_2d', 'Z', 'input_12']));
    const results = await python(
      'serve',
      path,
      Object.fromEntries(names.map((name) => [name, gw.scalar(+(name === 'input_12'))])),
    );
    expect(Object.keys(results).filter((key) => results[key].values[0])).toEqual(['output_1_11']);
  });

  test('may have no input', () => expectExports(() => gw.range(0, 4).square()));

  test('of a GraphFunction has the names and the open batch size of its nodes', async () => {
    const graph = new Graph();
    const x = graph.placeholder('float32', [-1, 2], { name: 'pixels' });
    const y = graph.op('matMul', [x, graph.variable(gw.variable([[3], [4]]))], null, { name: 'score' });
    const path = await exported(graph.toFunction({ inputs: [x], outputs: [y] }));
    expect(await python('describe', path)).toEqual({
      inputs: { pixels: ['float32', [null, 2]] },
      outputs: { score: ['float32', [null, 1]] },
    });
    await expectSame(await python('serve', path, { pixels: gw.tensor([[1, 2]]) }), {
      score: gw.tensor([[11]]),
    });
  });
});

describe('variables', () => {
  test('are restored with their names, and with the values that they had at the call', async () => {
    const own = [
      gw.variable([1, 2], true, 'dense/kernel'),
      gw.variable(ints(3), false, 'dense/kernel'),
      gw.variable([true], false),
    ];
    const path = join(folder, 'variables');
    const saving = saveModel(path, (x) => x.mul(own[0]).add(own[1]).add(own[2]), [floats(2)]);
    const values = await Promise.all([...own.map(plain), own[0].assign([7, 7]), saving]);
    expect(await python('variables', path)).toEqual([
      { name: 'dense/kernel:0', trainable: true, value: values[0] },
      { name: 'dense/kernel_1:0', trainable: false, value: values[1] },
      { name: 'variable:0', trainable: false, value: values[2] },
    ]);
    await expectSame(await python('serve_in_session', path, { input_0: gw.tensor([10, 10]) }), {
      output_0: gw.tensor([14, 24]),
    });
  });

  test('can be assigned in Python and saved again', async () => {
    const [w, offset] = [gw.variable([1, 2]), gw.tensor([10, 20])];
    const again = join(folder, 'again');
    await python('save_scaled', await exported((x) => x.mul(w).add(offset), [floats(2)]), 3, again);
    await expectSame(await python('serve', again, { input_0: gw.tensor([1, 1]) }), {
      output_0: gw.tensor([13, 26]),
    });
  });

  test("get Gradwire's gradients from TensorFlow's tape", async () => {
    const { predict, variables, batchOf } = cnn();
    const [x] = batchOf(3);
    const tape = new gw.GradientTape();
    const expected = tape.gradient(
      tape.record(() => predict(x)),
      variables,
    );
    await expectSame(await python('gradients', await exported(predict, [x]), [x]), expected);
  });

  test('get them through a scan too', async () => {
    const w = gw.variable(floats(3, 3));
    const run = (xs) => gw.scan((h, x) => [h.matMul(w).add(x).tanh(), h], gw.ones([2, 3]), xs)[1];
    const [xs, tape] = [floats(4, 2, 3), new gw.GradientTape()];
    const expected = tape.gradient(
      tape.record(() => run(xs)),
      [w],
    );
    await expectSame(await python('gradients', await exported(run, [xs]), [xs]), expected);
  });

  test('are updated by an exported training step, unless it fails', async () => {
    const { predict, variables, batchOf } = mlp();
    const optimizer = adam({ learningRate: 0.05 });
    const step = (x, labels) =>
      optimizer.minimize(() => gw.sparseSoftmaxCrossEntropyWithLogits(labels, predict(x)).mean(), variables);
    const path = await exported(step, [
      { dtype: 'float32', shape: [-1, 6] },
      { dtype: 'int32', shape: [-1] },
    ]);
    for (const size of [4, 9, 4, 1]) {
      await expectSame(await python('call', path, batchOf(size)), step(...batchOf(size)));
      await expect(python('call', path, [floats(1, 6), ints([3])])).rejects.toThrow(
        /3 is not in|label is out of range/,
      );
    }
  });
});

test.each([mlp, cnn, attentionBlock].map((make) => [make.name, make]))(
  'a trained %s gives its results and gradients at any batch size',
  async (_, make) => {
    const { predict, variables, batchOf } = await trained(make());
    const path = await expectExportsAnyBatch(predict, (size) => batchOf(size).slice(0, 1), [0, 1, 2, 12]);
    expect((await python('describe', path)).outputs.output_0).toEqual(['float32', [null, 3]]);
    const gradients = (x, labels) => {
      const tape = new gw.GradientTape();
      return tape.gradient(
        tape.record(() => gw.sparseSoftmaxCrossEntropyWithLogits(labels, predict(x)).mean()),
        variables,
      );
    };
    await expectExportsAnyBatch(gradients, batchOf);
  },
);

test('an open batch size reaches means, pairs, slices, loops and random ops', () =>
  expectExportsAnyBatch(
    (x) => ({
      centred: x.sub(x.mean(0)),
      pairs: x
        .matMul(x, false, true)
        .flatten()
        .div(x.shape[0] ** 2),
      joined: gw.concat([
        x.reverse(0),
        x.pad([
          [1, 2],
          [0, 0],
        ]),
      ]),
      order: gw.argSort(x, { axis: 0 }),
      overBatch: withGradients(
        (rows) => gw.scan((sum, row) => [sum.add(row).tanh(), sum], gw.zeros([3]), rows)[1],
      )(x),
      overColumns: gw.scan(
        (state, column) => [state.add(column).sub(column.mean())],
        gw.zeros([x.shape[0]]),
        x.transpose(),
      )[0],
      noise: gw.randomNormal(x.shape, 0, 1, 'float32', 5),
    }),
    (size) => [floats(size, 3)],
  ));

describe('control flow', () => {
  test('a branch inside a loop takes as many turns as its input needs', async () => {
    const next = (n) =>
      gw.cond(
        n.mod(2).equal(0),
        () => n.floorDiv(2),
        () => n.mul(3).add(1),
      );
    const collatz = (n) =>
      gw.whileLoop(
        ([m]) => m.greater(1),
        ([m, turns]) => [next(m), turns.add(1)],
        [n, ints(0)],
      )[1];
    const path = await exported(collatz, [ints(0)]);
    for (const [start, turns] of [
      [1, 0],
      [6, 8],
      [27, 111],
    ])
      await expectSame(await python('call', path, [ints(start)]), ints(turns));
  });

  test.each([false, true])('a recurrent network and its gradients, with reverse %s', (reverse) => {
    const cell = (w) => (h, x) => [h.matMul(w).add(x).tanh(), h.mul(2)];
    const run = (xs, w) => gw.scan(cell(w), gw.ones([2, 3]), xs, { reverse })[1];
    return expectExports(withGradients(run), floats(5, 2, 3), floats(3, 3));
  });

  test('scans nest, stack every dtype, and may have no turn', () =>
    expectExports(
      (x) => [
        gw.scan(
          (total, row) => gw.scan((sum, y) => [sum.add(y), [y.greater(0), y.argMax()]], total, row),
          gw.zeros([2]),
          x,
        ),
        gw.scan((sum, y) => [sum.add(y), sum], x.sum(), gw.zeros([0])),
      ],
      floats(3, 4, 2),
    ));

  test.each([1, -1])('the gradient of a branch, and the tangent of a loop, at %d', (sign) => {
    const branch = (x) =>
      gw.cond(
        x.greater(0),
        () => x.exp(),
        () => x.mul(x),
      );
    const grow = (x) =>
      gw.whileLoop(
        (y) => y.abs().less(50),
        (y) => y.mul(x),
        x,
      );
    return expectExports(
      (x) => [gw.grad(branch)(x), gw.jvp(grow, [x], [gw.scalar(1)]).tangent],
      gw.scalar(1.5 * sign),
    );
  });

  test('a variable that a loop assigns keeps its value between calls', async () => {
    const total = gw.variable(0);
    const path = await exported(
      (xs) => (gw.scan((_, x) => [void total.assignAdd(x)], null, xs), total),
      [floats(3)],
    );
    for (const sum of [6, 12])
      await expectSame(await python('call', path, [gw.tensor([1, 2, 3])]), gw.scalar(sum));
  });
});

describe('random ops', () => {
  test('with a seed give the same numbers', () =>
    expectExports(() => [
      gw.randomUniform([3, 3], -1, 2, 'float32', 1),
      gw.randomNormal([7], 0, 1, 'float32', 'a seed'),
      gw.truncatedNormal([501], 0, 1, 'float32', 3),
      gw.randomUniformInt([9], -5, 1000, 4),
      gw.randomUniformInt([9], -(2 ** 31), 2 ** 31 - 1, 5),
    ]));

  test('without one draw afresh in each op, turn and call', async () => {
    const draw = () => gw.randomNormal([4]);
    const f = () => {
      const turns = gw
        .whileLoop(
          ([i]) => i.less(2),
          ([i, a]) => [i.add(1), draw(), a],
          [0, draw(), draw()],
        )
        .slice(1);
      return gw.concat([
        draw(),
        draw(),
        gw.scan(() => [null, draw()], null, null, { length: 3 })[1].flatten(),
        ...turns,
      ]);
    };
    const path = await exported(f, []);
    const runs = [await python('call', path, []), await python('call', path, [])];
    const quads = runs.flatMap(({ values }) => range(7).map((i) => values.slice(4 * i, 4 * i + 4).join()));
    expect(new Set(quads).size).toBe(14);
  });

  test('are the same in the gradient of a scan as in the scan', async () => {
    const drop = (xs) => gw.scan((_, x) => [null, gw.dropout(x, 0.5)], null, xs)[1];
    const path = await exported((xs) => Object.values(gw.valueAndGrad(drop)(xs)), [gw.ones([4, 50])]);
    const [value, gradient] = await python('call', path, [gw.ones([4, 50])]);
    expect(new Set(value.values)).toEqual(new Set([0, 2]));
    expect(gradient).toEqual(value);
  });
});

describe("where TensorFlow's own op differs", () => {
  const SPECIAL = [NaN, Infinity, -Infinity, 0, -0, 1, -1, 0.5, -2.5, 3.5, 3e9, -3e9];
  const EXTREME = [-(2 ** 31), 2 ** 31 - 1, 0, 1, -1, 2, -2, 7, -7];
  const each = (names, f) => Object.fromEntries(names.split(' ').map((name) => [name, f(gw[name], name)]));
  /** Rows of three, in every order. */
  const triples = (values) => values.flatMap((a) => values.flatMap((b) => values.map((c) => [a, b, c])));

  test('int32 arithmetic past the range, and to negative powers', () =>
    expectExports(
      (x) => ({
        ...each('floorDiv mod', (op) => op(x.expandDims(1), gw.where(x.equal(0), 3, x))),
        ...each('pow mul add sub', (op) => op(x.expandDims(1), x)),
        ...each('abs neg sign relu argSort cumsum cumprod', (op) => op(x)),
        product: x.expandDims(1).matMul(x.expandDims(0)),
      }),
      ints(EXTREME),
    ));

  test('casts, rounding and comparisons of NaN and the infinities', () =>
    expectExports(
      (x) => ({
        int: x.toInt(),
        bool: x.toBool(),
        ...each('maximum minimum less lessEqual equal', (op) => op(x.expandDims(1), x).clipByValue(-9, 9)),
        ...each('round sign relu sigmoid softplus tanh', (op) => op(x).clipByValue(-9, 9)),
      }),
      gw.tensor(SPECIAL),
    ));

  test.each([
    ['float32', [NaN, Infinity, -Infinity, 0, -0, 1]],
    ['int32', [-(2 ** 31), 2 ** 31 - 1, 0]],
    ['bool', [0, 1]],
  ])('ties and extremes of %s in folds and sorts', (dtype, values) =>
    expectExports(
      (x) => ({
        ...each('max min argMax argMin', (op) => [op(x, 1), op(x.transpose(), 0)]),
        less: x.less(x.reverse(1)),
        up: gw.argSort(x.flatten()),
        down: gw.argSort(x, { descending: true }),
        top: gw.topk(x, 2).indices,
      }),
      gw.tensor(triples(values), undefined, dtype),
    ),
  );

  test('ties, NaN and minus infinity in max pooling', () => {
    const pools = (x) =>
      ['valid', 'same', 1].map((pad) => gw.valueAndGrad((y) => y.maxPool([1, 3], 1, pad))(x));
    return expectExports(pools, gw.tensor(triples([NaN, Infinity, -Infinity, 0, 1])).reshape([-1, 1, 3, 1]));
  });

  const PADDINGS = [
    'valid',
    'same',
    1,
    [
      [0, 0],
      [3, 0],
      [0, 4],
      [0, 0],
    ],
  ];
  const slidings = PADDINGS.flatMap((pad) =>
    [1, 2, [3, 1]].flatMap((strides) => [1, [2, 3]].map((dilations) => ({ pad, strides, dilations }))),
  );

  test.each([
    ['dense', [3, 2, 4, 3]],
    ['grouped', [3, 2, 2, 6]],
    ['depthwise', [3, 2, 1, 8]],
    ['pointwise', [1, 1, 4, 2]],
  ])('a %s convolution and its gradients, with each padding, stride and dilation', (_, filter) =>
    expectExports(
      (...args) =>
        slidings.map(({ pad, strides, dilations }) =>
          withGradients((x, w) => gw.conv2d(x, w, strides, pad, 'NHWC', dilations, 'ceil'))(...args),
        ),
      floats(2, 8, 7, 4),
      floats(...filter),
    ),
  );

  test.each(['max', 'avg'])('%s pooling and its gradient, with the same', (kind) =>
    expectExports(
      (images) =>
        slidings.map(({ pad, strides, dilations }) =>
          withGradients((x) => gw.pool(x, [3, 2], kind, pad, dilations, strides, 'ceil').maximum(-2))(images),
        ),
      floats(2, 8, 7, 3),
    ),
  );

  test.each(['bool', 'int32'])('%s values are moved as floats are', (dtype) =>
    expectExports(
      (x, i) => [
        x.pad(
          [
            [1, 0],
            [0, 2],
          ],
          1,
        ),
        gw.sliceUpdate(x, x.slice([0, 1], [1, 2]), [i, 0]),
        x.tile([2, 1]).reverse().transpose(),
        x.reshape([2, 1, 1, 1, 1, 3]).broadcastTo([2, 2, 1, 2, 1, 3]),
        gw.concat(x.split([1, 2], 1).reverse(), 1).gather(i),
        gw.where(x.toBool(), x, x.reverse()),
      ],
      gw.tensor(
        [
          [1, 0, 0],
          [1, 1, 0],
        ],
        undefined,
        dtype,
      ),
      ints(1),
    ),
  );

  test('empty inputs of results that are not empty', () =>
    expectExports(
      (none, x, filter) => [
        each('sum prod max min', (op) => [op(none, 0), op(none.toInt(), 0)]),
        each('any all', (op) => op(none.toBool(), 0)),
        none.matMul(none, true),
        gw.concat([none, x]),
        none.pad([
          [1, 1],
          [0, 0],
        ]),
        gw.grad((y) => y.gather(gw.zeros([0], 'int32')))(x),
        gw.grad((w) => none.reshape([0, 2, 2, 3]).conv2d(w, 1, 'same'))(filter),
        gw.attention(x.reshape([1, 1, 2, 3]), ...[none, none].map((y) => y.reshape([1, 1, 0, 3]))),
      ],
      gw.zeros([0, 3]),
      floats(2, 3),
      floats(1, 1, 3, 2),
    ));

  test('rank 8', () =>
    expectExports(
      (x, y) => ({
        sum: withGradients(gw.add)(x, y),
        where: gw.where(x.greater(0), y, 1),
        product: withGradients(gw.matMul)(x, y),
        padded: withGradients((z) =>
          z
            .pad(
              range(8).map((axis) => [axis % 2, 0]),
              3,
            )
            .reverse(),
        )(x),
        folds: [x.argMax(2), x.cumsum(4), x.softmax(), gw.sort(x, { axis: 0 }), x.gather([1, 0, 1], 6)],
      }),
      floats(2, 1, 2, 1, 2, 1, 2, 1),
      floats(1, 2, 1, 2, 1, 2, 1, 2),
    ));

  test('attention ignores what lies past the key length', () => {
    const cache = gw.concat([floats(2, 1, 3, 4), gw.fill([2, 1, 2, 4], NaN)], 2);
    return expectExports(
      (q, kv, keyLength) => gw.attention(q, kv, kv, { keyLength, causal: true }),
      floats(2, 2, 2, 4),
      cache,
      ints([3, 1]),
    );
  });

  test.each([
    ['an index', (x, i) => x.gather(i), /5 is not in/],
    ['an offset', (x, i) => gw.sliceUpdate(x, [1], i), /out of range/],
    [
      'a label',
      (x, i) => gw.grad((y) => gw.sparseSoftmaxCrossEntropyWithLogits(i, y))(x.expandDims()),
      /label is out of range/,
    ],
    ['an int32 divisor', (x, i) => x.toInt().floorDiv(i.sub(5)), /int32 division by zero/],
    ['checkNumerics', (x, i) => gw.checkNumerics(x.div(i.sub(5)), 'the ratio'), /the ratio/],
  ])('%s is checked', async (_, f, message) => {
    const x = gw.tensor([1, 2, 3]);
    const path = await exported(f, [x, ints([0])]);
    await expectSame(await python('call', path, [x, ints([1])]), f(x, ints([1])));
    await expect(python('call', path, [x, ints([5])])).rejects.toThrow(message);
  });
});
