import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { arraysOf, expectClose } from '../support/values.js';

useEngine();

const COUNT = 40_000;

async function expectMoments(x, mean, variance) {
  const found = gw.moments(x);
  expect(Math.abs((await found.mean.item()) - mean)).toBeLessThan(4 * Math.sqrt(variance / COUNT));
  expect((await found.variance.item()) / variance).toBeCloseTo(1, 1);
}

test("the seed 0 gives Philox's published block for a zero key and counter", async () => {
  const block = [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8];
  expect(await gw.randomUniform([4], 0, 1, 'float32', 0).array()).toEqual(
    block.map((bits) => (bits >>> 8) / 2 ** 24),
  );
});

test('each distribution has its mean, its variance and its bounds', async () => {
  await expectMoments(gw.randomUniform([COUNT], -1, 3, 'float32', 1), 1, 16 / 12);
  await expectMoments(gw.randomNormal([COUNT], 2, 3, 'float32', 2), 2, 9);
  const truncated = gw.truncatedNormal([COUNT], 0, 1, 'float32', 3);
  await expectMoments(truncated, 0, 0.7737);
  expect(await truncated.abs().max().item()).toBeLessThanOrEqual(2);
  const dice = gw.randomUniformInt([COUNT], -2, 4, 'dice');
  await expectMoments(dice, 0.5, 35 / 12);
  expect(await arraysOf([dice.min(), dice.max()])).toEqual([-2, 3]);
  expect(
    await gw
      .randomUniform([COUNT], 2 ** 20, 2 ** 20 + 1)
      .max()
      .item(),
  ).toBeLessThan(2 ** 20 + 1);
});

test('a seed repeats, and the stream moves on until setSeed resets it', async () => {
  const draw = (seed) => gw.randomNormal([5], 0, 1, 'float32', seed).array();
  expect(await draw(7)).toEqual(await draw(7));
  expect(await draw(7)).not.toEqual(await draw(7.5));
  gw.setSeed(7);
  const [first, second] = [await draw(), await draw()];
  expect(first).not.toEqual(second);
  gw.setSeed(7);
  await draw(1);
  expect([await draw(), await draw()]).toEqual([first, second]);
});

test('multinomial draws each class as often as it should, and never one that is ruled out', async () => {
  const chances = [0, 0.2, 0, 0.5, 0.3, 0];
  for (const samples of [
    gw.multinomial(chances.map(Math.log), COUNT, 1),
    gw.multinomial([chances], COUNT, 2, true),
  ]) {
    const counts = gw.bincount(samples, null, 6);
    await expectClose(counts.div(COUNT), chances, 0.02);
    expect(await counts.gather([0, 2, 5]).array()).toEqual([0, 0, 0]);
  }
});

test('dropout keeps the mean, shares its mask with its gradient, and takes a noise shape', async () => {
  const { value, grad } = gw.valueAndGrad((x) => gw.dropout(x, 0.25, null, 4))(gw.ones([COUNT]));
  await expectMoments(value, 1, 1 / 3);
  expect(await grad.data()).toEqual(await value.data());
  const columns = gw.dropout(gw.ones([8, 50]), 0.5, [1, null]);
  expect(await columns.max(0).array()).toEqual(await columns.min(0).array());
});
