// Making tensors, reading them, and the rules of dtypes.

import * as gw from 'gradwire';
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectClose, expectThrow } from '../support/values.js';

useEngine();

const described = async (x) => [x.dtype, await x.array()];
const ints = (...values) => gw.tensor(Int32Array.from(values));

test.each([
  ['a number', () => gw.tensor(2), 'float32', 2],
  ['booleans', () => gw.tensor([[true], [false]]), 'bool', [[1], [0]]],
  [
    'rows of typed arrays',
    () => gw.tensor([Uint8Array.of(1, 255), Int16Array.of(-3, 4)]),
    'int32',
    [
      [1, 255],
      [-3, 4],
    ],
  ],
  ['a Float64Array', () => gw.tensor(Float64Array.of(0.5, 1e40)), 'float32', [0.5, Infinity]],
  ['a BigInt64Array', () => gw.tensor(BigInt64Array.of(-5n, 7n)), 'int32', [-5, 7]],
  ['part of a larger buffer', () => gw.tensor(Float32Array.of(1, 2, 3).subarray(1)), 'float32', [2, 3]],
  [
    'an array from another realm',
    () => gw.tensor(runInNewContext('[new Int32Array([1, 2])]')),
    'int32',
    [[1, 2]],
  ],
  ['flat values and a shape', () => gw.tensor2d([1.9, -2.9], [2, 1], 'int32'), 'int32', [[1], [-2]]],
  ['numbers as bool', () => gw.tensor1d([0, 0.1, NaN], 'bool'), 'bool', [0, 1, 1]],
  ['nothing', () => gw.tensor([[], []]), 'float32', [[], []]],
  ['a null shape', () => gw.tensor([1], null, 'int32'), 'int32', [1]],
  [
    'eye',
    () => gw.eye(2, 3, [1]),
    'float32',
    [
      [
        [1, 0, 0],
        [0, 1, 0],
      ],
    ],
  ],
  ['fill', () => gw.fill([2], true), 'bool', [1, 1]],
  ['a falling range', () => gw.range(3, 0), 'float32', [3, 2, 1]],
  ['an exact range', () => gw.range(2 ** 24, 2 ** 24 + 2, 1, 'int32'), 'int32', [2 ** 24, 2 ** 24 + 1]],
  ['an empty range', () => gw.range(0, 3, -1), 'float32', []],
  ['linspace', () => gw.linspace(-1, 1, 5), 'float32', [-1, -0.5, 0, 0.5, 1]],
  ['linspace of one', () => gw.linspace(2, 9, 1), 'float32', [2]],
  ['shape', () => gw.shape(gw.zeros([2, 0])), 'int32', [2, 0]],
  ['a whole number beside int32', () => ints(1).add(2), 'int32', [3]],
  ['a fraction beside int32', () => ints(1).add(0.5), 'float32', [1.5]],
  ['a huge number beside int32', () => ints(0).add(2 ** 31), 'float32', [2 ** 31]],
  ['a plain array beside int32', () => ints(1).add([2]), 'float32', [3]],
  ['a number beside bool', () => gw.mul([true], 2), 'float32', [2]],
  ['arithmetic on bools', () => gw.add([true], [true]), 'int32', [2]],
  ['the sum of bools', () => gw.sum([true, true]), 'int32', 2],
  ['div of int32', () => ints(1).div(2), 'float32', [0.5]],
  ['mean of int32', () => ints(1, 2).mean(), 'float32', 1.5],
  ['int32 that wraps', () => ints(2 ** 31 - 1).add(1), 'int32', [-(2 ** 31)]],
  ['mixed tensors joined', () => gw.concat([[true], ints(2)]), 'int32', [1, 2]],
  ['step', () => gw.step([-1, 0, 2, NaN], 0.5), 'float32', [0.5, 0.5, 1, NaN]],
  ['oneHot with its own values', () => gw.oneHot([1], 2, 0.75, 0.25), 'float32', [[0.25, 0.75]]],
  ['conj', () => gw.conj([1, -2]), 'float32', [1, -2]],
  ['where as a method', () => gw.tensor([1, 2]).where([true, false], 9), 'float32', [1, 9]],
  ['concat as a method', () => ints(1).concat(ints(2)).as2D(2, 1), 'int32', [[1], [2]]],
  ['rank 8', () => gw.ones(new Array(8).fill(2)).transpose().sum(), 'float32', 256],
  ['the product of nothing', () => gw.prod(gw.zeros([0, 2]), 0), 'float32', [1, 1]],
  [
    'a rounded-up pool',
    () => gw.maxPool(gw.range(0, 3).reshape([1, 3, 1]), [1, 2], 2, 0, 'ceil'),
    'float32',
    [[[1], [2]]],
  ],
])('%s', async (_, make, dtype, values) => {
  expect(await described(make())).toEqual([dtype, values]);
});

test('data gives the typed array of each dtype', async () => {
  const arrays = await Promise.all([gw.tensor([1]), ints(1), gw.tensor([true])].map((x) => x.data()));
  expect(arrays).toEqual([Float32Array.of(1), Int32Array.of(1), Uint8Array.of(1)]);
});

test("a shape can be changed neither through the caller's array nor through the tensor", async () => {
  const shape = [2, 1];
  const x = gw.ones(shape);
  shape[0] = 9;
  expect(() => x.shape.pop()).toThrow(TypeError);
  expect(await x.array()).toEqual([[1], [1]]);
});

test('a variable takes plain values in its own dtype, and refuses another shape or dtype', async () => {
  const counter = gw.variable(ints(1, 2));
  counter.assignAdd(1);
  counter.assignSub([1, 0]);
  expectThrow(() => counter.assign([1]), 'INVALID_ARGUMENT', /^assign: .*int32 \[2\].*int32 \[1\]/);
  expectThrow(() => counter.assign(gw.ones([2])), 'INVALID_ARGUMENT', /float32/);
  expectThrow(() => counter.assignAdd(0.5), 'INVALID_ARGUMENT', /0.5/);
  expect(await described(counter)).toEqual(['int32', [1, 3]]);
});

test('an assignment changes no tensor that was made from the variable, and may read the variable anywhere', async () => {
  const initial = gw.tensor([
    [1, 2],
    [3, 4],
  ]);
  const [w, twin] = [gw.variable(initial), gw.variable(initial)];
  const [view, pending] = [w.transpose(), w.add(1)];
  w.assign(w.transpose().add(w.reverse()));
  expect(await arraysOf([w, twin, initial, view, pending])).toEqual([
    [
      [5, 6],
      [4, 5],
    ],
    [
      [1, 2],
      [3, 4],
    ],
    [
      [1, 2],
      [3, 4],
    ],
    [
      [1, 3],
      [2, 4],
    ],
    [
      [2, 3],
      [4, 5],
    ],
  ]);
});

test('a buffer is read and written by coordinates', async () => {
  const grid = gw.buffer([2, 2], 'int32');
  grid.set(5, 1, 0);
  const copy = await grid.toTensor().buffer();
  expect([copy.get(1, 0), copy.indexToLoc(2), [...copy.values]]).toEqual([5, [1, 0], [0, 0, 5, 0]]);
  expectThrow(() => grid.get(0, 2), 'INVALID_ARGUMENT', /\[0, 2\]/);
});

test('print logs the values, and shortens a long axis', async () => {
  using log = vi.spyOn(console, 'log').mockImplementation(() => {});
  await gw
    .tensor([
      [0.1, 2],
      [3, NaN],
    ])
    .print();
  await gw.print(gw.range(0, 100), true);
  expect(log.mock.calls).toEqual([
    ['Tensor\n[[0.1, 2],\n [3, NaN]]'],
    ['Tensor float32 [100]\n[0, 1, 2, ..., 97, 98, 99]'],
  ]);
});

test('the ops whose shape depends on the data', async () => {
  const x = gw.tensor([
    [1, -2, 3],
    [-4, 5, 6],
  ]);
  const pending = [
    gw.whereAsync(x.less(0)),
    gw.booleanMaskAsync(x, [true, false, true], 1),
    gw.booleanMaskAsync(x, x.greater(9)),
  ];
  x.dispose();
  await gw.nextFrame();
  expect(await arraysOf(await Promise.all(pending))).toEqual([
    [
      [0, 1],
      [1, 0],
    ],
    [
      [1, 3],
      [-4, 6],
    ],
    [],
  ]);
});

test('non-max suppression keeps the best of each cluster, whichever way its corners are given', async () => {
  const boxes = [
    [0, 0, 2, 2],
    [2, 2.2, 0, 0.2],
    [5, 5, 6, 6],
    [0, 1.5, 2, 3.5],
  ];
  const keep = async (...rest) =>
    (await gw.image.nonMaxSuppressionAsync(boxes, [0.8, 0.9, 0.1, 0.5], ...rest)).array();
  expect([await keep(9), await keep(1), await keep(9, 0.1), await keep(9, null, 0.5)]).toEqual([
    [1, 3, 2],
    [1],
    [1, 2],
    [1],
  ]);
});

test('cross-entropy with probabilities is finite beside a masked class, and takes label smoothing', async () => {
  await expectClose(gw.softmaxCrossEntropyWithLogits([0, 1, 0], [0, 0, -Infinity]), Math.LN2);
  await expectClose(
    gw.losses.softmaxCrossEntropy([[1, 0]], [[Math.log(3), 0]], null, 0.2),
    -0.9 * Math.log(0.75) - 0.1 * Math.log(0.25),
  );
});
