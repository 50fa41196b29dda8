// The engine goes without subgroup matrices if the draft's syntax changes, and then no other test would notice.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { withFreshEngine } from '../support/engine.js';
import { expectClose, noise } from '../support/values.js';
import { savedShaders } from './saved-shaders.js';

test('a product of float16 matrices is given to subgroups', async () => {
  const shaders = await savedShaders(() =>
    withFreshEngine({ kernels: 'subgroup' }, async () => {
      const [a, b] = [noise([130, 1031], 11), noise([1031, 67], 97)].map(({ tensor }) =>
        tensor.cast('float16'),
      );
      const [wideA, wideB] = [gw.tensor(await a.data(), a.shape), gw.tensor(await b.data(), b.shape)];
      await expectClose(a.toFloat().matMul(b), await wideA.matMul(wideB).data());
    }),
  );
  expect(shaders.filter((spirv) => spirv.includes('SPV_KHR_cooperative_matrix'))).toHaveLength(1);
});
