// The device that checks WebGPU against the CPU.

import * as gw from 'gradwire';
import { crossChecker } from 'gradwire/debug';
import * as nn from 'gradwire/nn';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectClose, expectThrow } from '../support/values.js';

beforeAll(async () => {
  await gw.shutdown();
  await gw.init({ device: 'cpu', threads: 1, mixedDevices: 'refuse' });
});
afterAll(gw.shutdown);

test('a training step with random ops agrees, and gives the gradients that it gives unchecked', async () => {
  using checker = crossChecker();
  const gradientOn = (device) =>
    gw.withDevice(device, () => {
      gw.setSeed(1);
      const [images, labels] = [gw.randomNormal([2, 4, 4, 1]), gw.tensor([1, 3], null, 'int32')];
      const loss = (filter) => {
        const features = gw.dropout(images.conv2d(filter, 2, 'same').relu(), 0.25);
        return nn.losses.crossEntropy(labels, features.reshape([2, -1]));
      };
      return gw
        .grad(loss)(gw.randomUniform([2, 2, 1, 1]))
        .flatten();
    });
  await expectClose(gradientOn(checker.name), await gradientOn('cpu').array());
  expect(await checker.mismatches()).toEqual([]);
});

test('NaN, Infinity, empty tensors and a failure on both devices are no mismatch', async () => {
  using checker = crossChecker();
  const x = gw.tensor([-1, 0, 1]).to(checker.name);
  expect(await x.log().array()).toEqual([NaN, -Infinity, 0]);
  x.slice(0, 0).exp();
  await expect(x.gather([3]).data()).rejects.toThrow(/out of range/);
  expect(await checker.mismatches()).toEqual([]);
});

test('it names the op, the element and the line where the devices differ', async () => {
  using checker = crossChecker({ tolerance: 0 });
  // The devices add in different orders, so they round differently.
  const x = gw.randomNormal([4, 1000], 0, 1, 'float32', 1);
  const [onCpu, onGpu] = await Promise.all([x.sum(1).data(), x.to('webgpu').sum(1).data()]);
  const distances = onCpu.map((value, i) => Math.abs(value - onGpu[i]));
  const index = distances.indexOf(Math.max(...distances));

  expect(await x.to(checker.name).sum(1).data()).toEqual(onGpu);
  expect(await checker.mismatches()).toMatchObject([
    {
      op: 'sum',
      index,
      cpu: onCpu[index],
      webgpu: onGpu[index],
      site: expect.stringContaining('cross-checker.test'),
    },
  ]);
});

test('a tolerance must be a number that is not negative', () => {
  for (const tolerance of [-1, NaN, '1'])
    expectThrow(() => crossChecker({ tolerance }), 'INVALID_ARGUMENT', /crossChecker: tolerance/);
});
