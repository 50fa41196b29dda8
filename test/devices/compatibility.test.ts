// Compatibility mode allows 128 threads in a workgroup. GRADWIRE_LIMITS=compatibility runs any other test in it.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { engineOnOwnDevice } from '../support/dawn-device.js';
import { expectClose, noise, range } from '../support/values.js';

test.each(['workgroup', 'subgroup'])(
  'the %s kernels run on a GPUDevice in compatibility mode',
  async (kernels) => {
    const { limits } = await engineOnOwnDevice({ featureLevel: 'compatibility', kernels });
    expect(limits.maxComputeInvocationsPerWorkgroup).toBe(128);

    // Enough tiles for the largest of them.
    const [batches, side, depth] = [64, 68, 12];
    const [a, b] = [noise([batches, side, depth], 1), noise([depth, side], 2)];
    const products = range(batches * side * side).map((i) =>
      range(depth).reduce(
        (sum, k) => sum + a.data[Math.floor(i / side) * depth + k] * b.data[k * side + (i % side)],
        0,
      ),
    );
    await expectClose(a.tensor.matMul(b.tensor.expandDims(0).tile([batches, 1, 1])), products);

    const row = noise([5000]);
    const sum = row.data.reduce((total, value) => total + Math.exp(value), 0);
    await expectClose(row.tensor.exp().sum(), sum);
    await expectClose(
      gw.softmax(row.tensor),
      row.data.map((value) => Math.exp(value) / sum),
    );
  },
);
