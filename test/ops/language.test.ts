// The ops of language models. test/text/ holds the scalings of `rope` to those of transformers.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose, expectThrow, noise, range } from '../support/values.js';

useEngine();

test.each([
  [false, [0, 2, 1, 3]],
  [true, [0, 1, 2, 3]],
])('rope with interleaved %s turns each pair by its angle', async (interleaved, places) => {
  const { data, tensor } = noise([2, 3, 4]);
  const wanted = new Float32Array(24);
  for (const row of range(6))
    for (const pair of [0, 1]) {
      const [a, b] = [0, 1].map((i) => 4 * row + places[2 * pair + i]);
      const angle = (([5, 90][Math.floor(row / 3)] + (row % 3)) * 100 ** (-pair / 2)) / 2;
      wanted[a] = data[a] * Math.cos(angle) - data[b] * Math.sin(angle);
      wanted[b] = data[b] * Math.cos(angle) + data[a] * Math.sin(angle);
    }
  const options = { base: 100, interleaved, offset: [[5], [90]], scaling: { type: 'linear', factor: 2 } };
  await expectClose(gw.rope(tensor, options), wanted);
  // A rotation keeps lengths.
  await expectClose(gw.grad((x) => gw.rope(x, options).square().sum().div(2))(tensor), data);
  expect(gw.rope(tensor.cast('float16')).dtype).toBe('float16');
});

test('rope refuses what it cannot turn', () => {
  expectThrow(() => gw.rope(gw.ones([2, 3])), 'INVALID_ARGUMENT', /rope: .*even, not 3/);
  expectThrow(
    () => gw.rope(gw.ones([2, 4]), { scaling: { type: 'dynamic' } }),
    'INVALID_ARGUMENT',
    /dynamic/,
  );
  expectThrow(() => gw.rope(gw.ones([2, 4]), { offset: [1, 2] }), 'INVALID_ARGUMENT', /offset/);
});

const DRAWS = 4000;

test.each([
  [{}, [0.1, 0.4, 0, 0.2, 0.3]],
  [{ temperature: 0 }, [0, 1, 0, 0, 0]],
  [{ temperature: 1e-20 }, [0, 1, 0, 0, 0]],
  [{ temperature: 0.5 }, [1, 16, 0, 4, 9].map((weight) => weight / 30)],
  [{ topK: 2 }, [0, 4 / 7, 0, 0, 3 / 7]],
  [{ topP: 0.75 }, [0, 4 / 9, 0, 2 / 9, 3 / 9]],
  [{ topK: 3, topP: 0.75 }, [0, 4 / 7, 0, 0, 3 / 7]],
])('sampleLogits with %j draws each class as often as it should', async (options, shares) => {
  const logits = gw.log([[1, 4, 0, 2, 3]]).tile([DRAWS, 1]);
  const drawn = await gw.sampleLogits(logits, { ...options, seed: 1 }).data();
  for (const [id, share] of shares.entries()) {
    const count = drawn.filter((each) => each === id).length;
    expect(Math.abs(count - share * DRAWS)).toBeLessThanOrEqual(4 * Math.sqrt(DRAWS * share * (1 - share)));
  }
});
