import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine, withFreshEngine } from '../support/engine.js';
import { arraysOf, expectClose, noise } from '../support/values.js';

useEngine();

/** With every score stored, from ops that have tests of their own. */
function plainAttention(q, k, v, bias = 0) {
  const spread = (x) =>
    x
      .expandDims(2)
      .tile([1, 1, q.shape[1] / x.shape[1], 1, 1])
      .reshape(x.shape.with(1, q.shape[1]));
  return q.matMul(spread(k), false, true).div(Math.sqrt(q.shape[3])).add(bias).softmax().matMul(spread(v));
}

const causalBias = (queries, keys) => gw.linalg.bandPart(gw.ones([queries, keys]), -1, keys - queries).log();

test.each([
  ['a long causal sequence', [1, 2, 131, 16], [1, 1, 131, 16]],
  ['one query over many keys', [1, 2, 1, 8], [1, 2, 700, 8]],
  ['a few queries of grouped heads over a cache', [2, 6, 2, 128], [2, 2, 333, 128]],
  ['more queries than keys in a tile', [1, 3, 150, 64], [1, 1, 170, 64]],
  ['a depth that fills no tile', [2, 2, 70, 80], [2, 2, 70, 80]],
  ['the deepest rows', [1, 2, 37, 256], [1, 1, 140, 256]],
  ['rows too deep for the kernel', [1, 1, 3, 260], [1, 1, 5, 260]],
])('attention and its gradients on %s', async (_, queries, keys) => {
  // Seeds that are small multiples of each other give correlated values, and deep rows would then each see one key.
  const inputs = [queries, keys, keys].map((shape, i) => noise(shape, [11, 97, 233][i]).tensor.mul(2));
  const dy = noise(queries, 419).tensor;
  const fused = gw.valueAndGrads((q, k, v) => gw.attention(q, k, v, { causal: true }))(inputs, dy);
  const plain = gw.valueAndGrads((q, k, v) => plainAttention(q, k, v, causalBias(queries[2], keys[2])))(
    inputs,
    dy,
  );
  await expectClose(fused.value, await plain.value.data());
  for (const [i, gradient] of fused.grads.entries()) await expectClose(gradient, await plain.grads[i].data());
});

test.each([
  ['a window shorter than a tile', [1, 2, 150, 16], [1, 1, 150, 16], 5, 150],
  ['a window over several tiles of a cache', [1, 2, 70, 16], [1, 2, 500, 16], 200, 460],
  ['one query late in a cache', [1, 4, 1, 16], [1, 2, 700, 16], 130, 650],
])('attention and its gradients with %s', async (_, queries, keys, window, keyLength) => {
  const inputs = [queries, keys, keys].map((shape, i) => noise(shape, [11, 97, 233][i]).tensor.mul(2));
  const dy = noise(queries, 419).tensor;
  const distances = gw
    .range(keyLength - queries[2], keyLength)
    .expandDims(1)
    .sub(gw.range(0, keys[2]));
  const bias = distances.greaterEqual(0).logicalAnd(distances.less(window)).toFloat().log();
  const fused = gw.valueAndGrads((q, k, v) => gw.attention(q, k, v, { causal: true, window, keyLength }))(
    inputs,
    dy,
  );
  const plain = gw.valueAndGrads((q, k, v) => plainAttention(q, k, v, bias))(inputs, dy);
  await expectClose(fused.value, await plain.value.data());
  for (const [i, gradient] of fused.grads.entries()) await expectClose(gradient, await plain.grads[i].data());
});

test.each([
  ['float32', 3],
  ['float32', 75],
  ['float16', 3],
  ['float16', 75],
])(
  '%s with a mask, a length for each of the batch and deeper values, for %i queries',
  async (dtype, queries) => {
    const shapes = [[2, 4, queries, 24], [2, 2, 200, 24], [2, 2, 200, 40]]; // prettier-ignore
    const inputs = shapes.map((shape, i) => noise(shape, i + 1).tensor.cast(dtype));
    const dy = noise([2, 4, queries, 40], 4).tensor.cast(dtype);
    const [mask, keyLength] = [
      noise([4, queries, 200], 5).tensor.greater(-0.7),
      gw.tensor([200, 101], [2], 'int32'),
    ];
    const seen = gw
      .range(0, 200)
      .less(keyLength.reshape([2, 1, 1, 1]).sub(gw.range(queries - 1, -1).expandDims(1)));
    const bias = seen.logicalAnd(mask).toFloat().log();
    const fused = gw.valueAndGrads((q, k, v) => gw.attention(q, k, v, { causal: true, mask, keyLength }))(
      inputs,
      dy,
    );
    const plain = gw.valueAndGrads((q, k, v) => plainAttention(q, k, v, bias))(
      inputs.map((x) => x.toFloat()),
      dy,
    );
    const [results, wanted] = [fused, plain].map(({ value, grads }) => [value, ...grads]);
    for (const [i, result] of results.entries())
      await expectClose(result, await wanted[i].data(), dtype === 'float16' ? 2 ** -10 : 1e-5);
  },
);

test('an added mask can be learned', async () => {
  const [q, k, v] = [1, 2, 3].map((seed) => noise([1, 2, 5, 4], seed).tensor);
  const bias = noise([2, 1, 5], 4).tensor;
  const expected = gw.grad((mask) => plainAttention(q, k, v, mask).square())(bias);
  await expectClose(gw.grad((mask) => gw.attention(q, k, v, { mask }).square())(bias), await expected.data());
});

test('a query that sees no key gives zeros, and no NaN in any gradient', async () => {
  const inputs = [1, 2, 3].map((seed) => noise([1, 1, 2, 4], seed).tensor);
  const { value, grads } = gw.valueAndGrads((q, k, v) => gw.attention(q, k, v, { mask: [[false], [true]] }))(
    inputs,
  );
  expect((await value.array())[0][0][0]).toEqual([0, 0, 0, 0]);
  expect(await arraysOf(grads.map((gradient) => gradient.isFinite().all()))).toEqual([1, 1, 1]);
});

test('whatever lies past the valid keys is never read', async () => {
  const [q, k] = [noise([1, 1, 2, 4], 1).tensor, noise([1, 1, 3, 4], 2).tensor];
  const padded = k.pad(
    [
      [0, 0],
      [0, 0],
      [0, 3],
      [0, 0],
    ],
    NaN,
  );
  const { value, grad } = gw.valueAndGrad((keys) => gw.attention(q, keys, keys, { keyLength: 3 }))(padded);
  const plain = gw.valueAndGrad((keys) => plainAttention(q, keys, keys))(k);
  await expectClose(value, await plain.value.data());
  await expectClose(grad, [await plain.grad.array(), new Array(12).fill(0)]);
});

test('neither pass stores the scores', () =>
  withFreshEngine({}, async () => {
    const length = 1024;
    const x = noise([1, 1, length, 4]).tensor;
    await gw
      .grad((y) => gw.attention(y, y, y, { causal: true }))(x)
      .data();
    expect((await gw.stats()).peakDeviceBytes).toBeLessThan((length * length * 4) / 4);
  }));
