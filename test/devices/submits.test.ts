// A watchdog resets a GPU whose submit takes 2 s. These count what a hardware adapter would be given, and run none of it.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { engineOnOwnDevice } from '../support/dawn-device.js';

/** For each submit, the workgroups of each of its dispatches. */
async function submitsOf(work) {
  const submits = [[]];
  const alter = (device) => {
    Object.defineProperty(device, 'adapterInfo', {
      value: { description: 'Model 9', isFallbackAdapter: false },
    });
    const createEncoder = device.createCommandEncoder.bind(device);
    device.createCommandEncoder = () => {
      const encoder = createEncoder();
      const [beginPass, finish] = [encoder.beginComputePass.bind(encoder), encoder.finish.bind(encoder)];
      encoder.beginComputePass = () =>
        Object.assign(beginPass(), { dispatchWorkgroups: (count) => void submits.at(-1).push(count) });
      encoder.finish = () => (submits.push([]), finish());
      return encoder;
    };
  };
  await engineOnOwnDevice({ alter });
  const run = work();
  await gw.sync();
  submits.splice(0, Infinity, []);
  await run().slice(0, 1).data();
  return submits.filter((dispatches) => dispatches.length > 0);
}

const stored = (shape, dtype) => gw.variable(gw.zeros(shape, dtype), false);

test('a 4096³ product is cut into submits of under half a second at 100 GFLOP/s, which still fill a large GPU', async () => {
  const submits = await submitsOf(() => {
    const x = stored([4096, 4096]);
    return () => x.matMul(x);
  });
  const tiles = submits.map(([first]) => first).filter((count) => count > 16);
  expect(tiles.reduce((a, b) => a + b)).toBe((4096 / 128) ** 2);
  expect((Math.max(...tiles) * 128 * 128 * 4096 * 2) / 100e9).toBeLessThan(0.5);
  expect(Math.min(...tiles)).toBeGreaterThanOrEqual(256);
});

test.each([
  ['a pool over one large window', [1, 2048, 2048, 1], (x) => x.maxPool(2048, 1, 'valid'), 16],
  ['the softmax of one long row', [2 ** 24], (x) => x.softmax(), 8],
])('%s is shared among workgroups', async (_, shape, f, least) => {
  const submits = await submitsOf(() => {
    const x = stored(shape);
    return () => f(x);
  });
  expect(submits[0][0]).toBeGreaterThanOrEqual(least);
});
