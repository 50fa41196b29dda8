// Under WebGPU's default limits a kernel sees at most 128 MiB of a buffer, so a larger weight lies in several.

import * as gw from 'gradwire';
import { loadWeights } from 'gradwire/io';
import { expect, test } from 'vitest';
import { withFreshEngine } from '../support/engine.js';
import { ggufFile, randomBlocks, TYPES } from '../support/gguf.js';
import { expectClose, expectRejection, noise, range } from '../support/values.js';

const [PERIOD, WIDTH] = [251, 1056];

/** Rows that repeat, so that a small matrix gives the right answers. */
async function weightsOf(type, repeats) {
  const floats = noise([PERIOD, WIDTH]).data;
  const small =
    TYPES[type][1] > 1 ? randomBlocks(type, [PERIOD, WIDTH]) : { type, shape: [PERIOD, WIDTH], data: floats };
  if (type === 'bf16') small.data = new Uint16Array(floats.buffer).filter((_, i) => i % 2);
  const data = Buffer.alloc(repeats * small.data.byteLength, new Uint8Array(small.data.buffer));
  const large = { type, shape: [repeats * PERIOD, WIDTH], data };
  return loadWeights(ggufFile({ small, large }), { dtype: 'stored' });
}

test.each([
  ['q8_0', 481],
  ['bf16', 257],
])('a %s weight past a binding is gathered from, and multiplied both ways', (type, repeats) =>
  withFreshEngine({ limits: 'default' }, async ({ maxTensorBytes }) => {
    const { small, large } = await weightsOf(type, repeats);
    expect(gw.memory().numBytes).toBeGreaterThan(maxTensorBytes);
    const rows = range(large.shape[0]).filter((row) => row % 97 === 0 || row === large.shape[0] - 1);
    await expectClose(large.gather(rows), await small.gather(rows.map((row) => row % PERIOD)).data(), 0);
    for (const count of [1, 5]) {
      const x = noise([count, WIDTH], 97).tensor;
      const logits = x.matMul(small, false, true);
      await expectClose(x.matMul(large, false, true).add(1), await logits.add(1).tile([1, repeats]).data());
      await expectClose(
        logits.tile([1, repeats]).matMul(large),
        await logits.matMul(small).mul(repeats).data(),
        1e-4,
      );
    }
    await expectRejection((async () => large.neg().sum().item())(), 'RESOURCE_EXHAUSTED', /limit/);
    const moved = large.to('cpu');
    await expectClose(
      gw.withDevice('cpu', () => moved.gather(rows)),
      await large.gather(rows).data(),
      0,
    );
  }),
);
