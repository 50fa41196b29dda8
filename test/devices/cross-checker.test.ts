// The device that checks WebGPU against the CPU.

import * as gw from 'gradwire';
import { crossChecker } from 'gradwire/debug';
import * as nn from 'gradwire/nn';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { enqueue } from '../../src/core/dispatch.js';
import { links } from '../../src/core/links.js';
import { flatten } from '../../src/core/values.js';
import { SAMPLES } from '../support/dtype-samples.js';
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

test.each(SAMPLES)('$dtype is carried, and agrees', async ({ tensor, reversed }) => {
  using checker = crossChecker({ tolerance: 0 });
  expect(await tensor().to(checker.name).reverse().data()).toEqual(reversed);
  expect(await checker.mismatches()).toEqual([]);
});

test('float64 has no second device, and what is cast from it is checked again', async () => {
  using checker = crossChecker();
  const x = gw.tensor([1, 2]).to(checker.name);
  expect(
    await x
      .cast('float64')
      .add(2 ** -40)
      .sub(x)
      .toFloat()
      .mul(x)
      .array(),
  ).toEqual([2 ** -40, 2 ** -39]);
  expect(await checker.mismatches()).toEqual([]);
});

/** The mismatches of a negation, if the GPU gave `wrong`. */
async function mismatchesOf(dtype, right, wrong) {
  using checker = crossChecker();
  const x = gw.withDevice('cpu', () => gw.tensor(right, [2], dtype).neg()).to(checker.name);
  const { data } = flatten(wrong, dtype === 'complex64' ? 'float32' : dtype);
  const outer = links.run;
  links.run = (op, _, __, device) =>
    op === 'Neg' && device.name === 'webgpu'
      ? enqueue('Upload', [], { dtype, shape: [2], data }, device)
      : undefined;
  try {
    x.neg();
  } finally {
    links.run = outer;
  }
  return (await checker.mismatches()).map(({ message }) => message);
}

test.each([
  ['bfloat16', [1, 2], [1 + 2 ** -7, 2], undefined],
  ['bfloat16', [1, 2], [1 + 2 ** -6, 2], /element 0 .* 1.015625 on WebGPU and 1 on/],
  ['float16', [0, 2 ** -24], [2 ** -24, 2 ** -23], undefined],
  ['float16', [1, 2], [1, 2 + 2 ** -7], /element 1 of float16/],
  ['uint8', [1, 200], [1, 201], /element 1 .* 201 on WebGPU and 200 on/],
  [
    'int64',
    [1n, 2n ** 60n],
    [1n, 2n ** 60n + 1n],
    /1152921504606846977 on WebGPU and 1152921504606846976 on/,
  ],
  ['complex64', [1, 2, 3, 4], [1, 2, 3, 4.001], undefined],
  ['complex64', [1, 2, 3, 4], [1, 2, 3, 5], /the imaginary part of element 1 .* 5 on WebGPU and 4 on/],
])('%s %s beside %s is reported as %s', async (dtype, right, wrong, message) => {
  expect(await mismatchesOf(dtype, right, wrong)).toEqual(message ? [expect.stringMatching(message)] : []);
});

test('a tolerance must be a number that is not negative', () => {
  for (const tolerance of [-1, NaN, '1'])
    expectThrow(() => crossChecker({ tolerance }), 'INVALID_ARGUMENT', /crossChecker: tolerance/);
});
