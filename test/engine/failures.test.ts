// A failure on the device poisons only what depends on it.

import * as gw from 'gradwire';
import { adam, sgd } from 'gradwire/nn';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, range } from '../support/values.js';

useEngine();

const ints = (...values) => gw.tensor(Int32Array.from(values));

test('a bad index fails what depends on it, each time, and nothing else', async () => {
  const x = gw.tensor([1, 2, 3]);
  const [bad, good] = [x.gather(ints(0, 7)), x.gather(ints(0, 2))];
  const [fromBad, fromGood] = [bad.add(good).sum(), good.mul(2)];
  await expectRejection(
    fromBad.data(),
    'INVALID_ARGUMENT',
    /^gather: the index 7 is out of range for an axis of size 3/,
  );
  await expectRejection(bad.exp().data(), 'INVALID_ARGUMENT', /^gather/);
  expect(await arraysOf([fromGood, x])).toEqual([
    [2, 6],
    [1, 2, 3],
  ]);
  await gw.sync();
});

test('sync reports, once, a failure that nothing read', async () => {
  gw.gather([1, 2, 3], ints(-1, 0)).dispose();
  await expectRejection(gw.sync(), 'INVALID_ARGUMENT', /^gather: the index -1/);
  await gw.sync();
});

test.each([
  ['gatherND', () => gw.gatherND(gw.ones([2, 3]), [[0, 3]]), /index 3/],
  ['scatterND', () => gw.scatterND([[4]], [1], [4]), /index 4/],
  ['tensorScatterAdd', () => gw.tensorScatterAdd([1, 2], [[-1]], [1]), /index -1/],
  ['tensorScatterUpdate', () => gw.tensorScatterUpdate([1, 2], [[2]], [1]), /index 2/],
  ['unsortedSegmentSum', () => gw.unsortedSegmentSum([1, 2], [0, 2], 2), /segment id 2/],
  ['bincount', () => gw.bincount([1, -2], null, 3), /value -2/],
  ['confusionMatrix', () => gw.confusionMatrix([0, 1], [0, 5], 2), /index 5/],
  [
    'sparseSoftmaxCrossEntropyWithLogits',
    () => gw.sparseSoftmaxCrossEntropyWithLogits([3], [[1, 2, 3]]),
    /label 3/,
  ],
  ['slice', () => gw.slice([1, 2, 3], ints(2), 2), /offset 2/],
  ['sliceUpdate', () => gw.sliceUpdate([1, 2, 3], [1, 2], ints(2)), /offset 2/],
  [
    'attention',
    () => gw.attention(...range(3).map(() => gw.ones([1, 1, 2, 4])), { keyLength: ints(3) }),
    /key length 3/,
  ],
  [
    'cropAndResize',
    () => gw.image.cropAndResize(gw.ones([1, 2, 2, 1]), [[0, 0, 1, 1]], [1], [1, 1]),
    /box index 1/,
  ],
  ['checkNumerics', () => gw.checkNumerics([1, -Infinity], 'the loss'), /the loss: found -Infinity/],
])('%s reports a bad value by name', async (name, call, message) => {
  await expectRejection(call().data(), 'INVALID_ARGUMENT', new RegExp(`^${name}: .*${message.source}`));
  await gw.sync();
});

test('checkNumerics checks the gradient too', async () => {
  await expectRejection(
    gw
      .grad((x) => x.checkNumerics('x').sqrt())([0, 1])
      .data(),
    'INVALID_ARGUMENT',
    /x: found Infinity/,
  );
});

test('a step with a bad label changes no variable and none of the optimizer state', async () => {
  const train = async (batches) => {
    const [variables, optimizer] = [
      [gw.variable([[1, 2, 3]]), gw.variable([[0.5]])],
      adam({ learningRate: 0.1 }),
    ];
    const losses = batches.map((label) =>
      optimizer.minimize(
        () =>
          gw
            .sparseSoftmaxCrossEntropyWithLogits([label], variables[0])
            .sum()
            .add(variables[1].square().sum()),
        variables,
      ),
    );
    const outcomes = await Promise.allSettled(losses.map((loss) => loss.item()));
    return { failed: outcomes.map(({ status }) => status === 'rejected'), values: await arraysOf(variables) };
  };
  const [clean, spoiled] = [await train([0, 1]), await train([0, 9, 1])];
  expect(spoiled).toEqual({ failed: [false, true, false], values: clean.values });
  await gw.sync();
});

test('a bad embedding index stops the step, although the gradient does not need the rows', async () => {
  const table = gw.variable([[1], [2]]);
  const loss = sgd().minimize(() => table.gather(ints(0, 2)).sum(), [table]);
  await expectRejection(loss.item(), 'INVALID_ARGUMENT', /^gather/);
  expect(await table.array()).toEqual([[1], [2]]);
  await gw.sync();
});

test('an update in place at a bad offset leaves the variable whole', async () => {
  const cache = gw.variable([1, 2, 3]);
  gw.tidy(() => cache.assign(cache.sliceUpdate([9], ints(3))));
  expect(await cache.array()).toEqual([1, 2, 3]);
  await expectRejection(gw.sync(), 'INVALID_ARGUMENT', /^sliceUpdate: the offset 3/);
});

test('thousands of checks in flight do not confuse the one that fails', async () => {
  const x = gw.tensor([1, 2, 3]);
  const picks = range(3000).map((i) => x.gather(ints(i === 1700 ? 3 : 1)));
  expect(await gw.addN(picks.toSpliced(1700, 1)).item()).toBe(2 * 2999);
  await expectRejection(picks[1700].data(), 'INVALID_ARGUMENT', /index 3/);
  gw.dispose(picks);
});
