import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, expectThrow } from '../support/values.js';

useEngine();

const images = () => gw.zeros([1, 4, 4, 3]);
const cyclic = [];
cyclic.push(cyclic);

test.each([
  [
    () => gw.tensor([[1, 2], [3]]),
    /^tensor: the arrays are ragged: the entry at \[1\] has 1 entries, where others have 2/,
  ],
  [() => gw.tensor([1, [2]]), /^tensor: the arrays are ragged: the entry at \[1\]/],
  [
    () =>
      gw.tensor([
        [1, 2],
        [3, null],
      ]),
    /^tensor: the entry at \[1, 1\] is null/,
  ],
  [() => gw.add(['1', 2], 1), /^add: the entry at \[0\] is "1"/],
  [() => gw.tensor(new Array(2)), /the entry at \[0\] is undefined/],
  [() => gw.tensor([gw.scalar(1)]), /Use stack/],
  [() => gw.tensor(cyclic), /limit of 8/],
  [
    () =>
      gw.tensor(
        [
          [1, 2, 3],
          [4, 5, 6],
        ],
        [3, 2],
      ),
    /\[2, 3\] do not fit shape \[3, 2\]/,
  ],
  [() => gw.tensor([1, NaN], null, 'int32'), /\[1\] is NaN, which int32 cannot hold/],
  [() => gw.tensor(Uint32Array.of(2 ** 31)), /int32 cannot hold/],
  [() => gw.tensor([1], null, 'float128'), /"float128"/],
  [() => gw.tensor2d([1, 2]), /^tensor2d: .*rank 2/],
  [() => gw.zeros([2, -1]), /^zeros: .*\[2, -1\]/],
  [() => gw.zeros(3), /^zeros: the shape must be an array, not 3/],
  [() => gw.exp(), /^exp: the value is undefined/],
  [() => gw.add(gw.ones([2, 3]), gw.ones([4])), /^add: shapes \[2, 3\] and \[4\] do not broadcast/],
  [() => gw.squaredDifference([1, 2], [1, 2, 3]), /^squaredDifference: shapes/],
  [
    () => gw.matMul(gw.ones([2, 3]), gw.ones([4, 3])),
    /^matMul: inner sizes differ: \[2, 3\] x \[4, 3\]\. Did you mean transposeB\?/,
  ],
  [() => gw.sum([1], 0.5), /^sum: the axis must be a whole number, not 0.5/],
  [() => gw.mean([[1]], [0, -2]), /^mean: .*twice/],
  [() => gw.softmax([1], 1), /^softmax: axis 1 is out of range for rank 1/],
  [() => gw.gather([1], [0.5]), /^gather: .*0.5, not a whole number/],
  [() => gw.logicalAnd([1], [true]), /^logicalAnd: expected a bool tensor, not float32/],
  [
    () => gw.conv2d(images(), gw.ones([5, 5, 3, 1]), 1, 'valid'),
    /^conv2d: a window of \[5, 5\] does not fit/,
  ],
  [() => gw.maxPool(images(), 2, 0, 'same'), /^maxPool: strides/],
  [() => gw.avgPool(images(), 2, 2, 'SAME'), /"SAME"/],
  [() => gw.gelu([1], { aproximate: true }), /^gelu: .*"aproximate"/],
  [() => gw.clipByValue([1], 2, 1), /^clipByValue: the lower bound 2/],
  [() => gw.einsum('ij,jk->ik', gw.ones([2, 3]), gw.ones([4, 2])), /^einsum: "j" has the sizes 3 and 4/],
  [() => gw.losses.meanSquaredError(gw.ones([3]), gw.ones([3, 1])), /^meanSquaredError: .*\[3\].*\[3, 1\]/],
  [() => gw.scalar(1) + 1, /not a number.*await tensor.item/],
  [() => gw.scalar(1) < 2, /not a number/],
])('%s is refused at the call', async (call, message) => {
  expectThrow(call, 'INVALID_ARGUMENT', message);
  expect(await gw.add(1, 2).item()).toBe(3);
});

test('a shape past the limit is refused before anything is allocated', () => {
  expectThrow(() => gw.zeros([1e6, 1e6]), 'RESOURCE_EXHAUSTED', /^zeros: .*limit/);
  expectThrow(() => gw.range(0, 1e12), 'RESOURCE_EXHAUSTED', /^range: .*limit/);
});

test('reads that cannot work name the fix', async () => {
  expectThrow(() => gw.scalar(1).dataSync(), 'UNIMPLEMENTED', /await tensor.data\(\)/);
  expectThrow(() => gw.scalar(1).arraySync(), 'UNIMPLEMENTED', /await tensor.array\(\)/);
  await expectRejection(gw.ones([2]).item(), 'INVALID_ARGUMENT', /^item: shape \[2\]/);
});

// Whatever an op is given, it throws a GradwireError or gives a result that can be read.
test('no argument of the wrong kind ends the engine or leaks a tensor', async () => {
  const junk = [
    undefined,
    NaN,
    -1,
    1.5,
    2 ** 31,
    'x',
    [],
    [-1],
    [0.5],
    [[1, 1]],
    {},
    () => {},
    gw.zeros([0]),
    gw.tensor([true]),
  ];
  const [x, filter] = [gw.ones([1, 2, 2, 1]), gw.ones([1, 1, 1, 1])];
  const calls = {
    reshape: [x, [4]],
    transpose: [x, [0, 1, 2, 3]],
    tile: [x, [1, 1, 1, 2]],
    slice: [x, [0, 1], [1, 1]],
    stridedSlice: [x, [0], [1], [1], 0, 0, 0, 0, 0],
    split: [x, 2, 1],
    roll: [x, 1, 1],
    pad: [
      x,
      [
        [0, 0],
        [1, 1],
        [0, 0],
        [0, 0],
      ],
      0,
    ],
    gather: [x, [0], 1, 0],
    topk: [x, 1],
    cumsum: [x, 1],
    conv2d: [x, filter, 1, 'same', 'NHWC', 1, 'floor'],
    maxPool: [x, 2, 1, 'same'],
    layerNorm: [x, [1], [0], {}],
    attention: [x, x, x, {}],
    randomUniform: [[2], 0, 1, 'float32', 1],
  };
  for (const [name, args] of Object.entries(calls)) {
    for (const at of args.keys()) {
      for (const value of junk) {
        const before = gw.memory().numTensors;
        try {
          gw.dispose(gw[name](...args.with(at, value)));
        } catch (error) {
          expect([name, at, value, error.code]).toEqual([
            name,
            at,
            value,
            expect.stringMatching(/INVALID_ARGUMENT|RESOURCE_EXHAUSTED/),
          ]);
        }
        expect(gw.memory().numTensors).toBe(before);
      }
    }
    await gw.sync().catch((error) => expect(error.message).toMatch(/^gather: the index/));
  }
  expect(await x.sum().item()).toBe(4);
});
