import fc from 'fast-check';
import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { Heap, PAGE_BYTES } from '../../src/devices/cpu/heap.js';
import { withFreshEngine } from '../support/engine.js';
import { arraysOf, expectRejection, noise } from '../support/values.js';

const [MIB, GIB] = [2 ** 20, 2 ** 30];

const newHeap = (budget, maximum = 1024) => {
  const memory = new WebAssembly.Memory({ initial: 2, maximum });
  return { memory, heap: new Heap(memory, PAGE_BYTES, budget) };
};

test('blocks never overlap, stay inside the memory and the budget, and all merge again', () => {
  const size = fc.oneof(fc.nat(300), fc.nat(20_000), fc.nat(3 * MIB));
  const steps = fc.array(fc.record({ size, frees: fc.option(fc.nat(), { freq: 2 }) }), {
    maxLength: 60,
    size: 'max',
  });
  const run = (steps) => {
    const { memory, heap } = newHeap(20 * MIB);
    const blocks = [];
    for (const { size, frees } of steps) {
      if (frees !== null) blocks.splice(frees % blocks.length, 1).forEach((block) => heap.release(block));
      const block = heap.allocate(size);
      const [start, end] = [block.address, block.address + size];
      if (block.failure) {
        expect(heap.bytes + size + 64).toBeGreaterThan(20 * MIB);
        heap.release(block);
        continue;
      }
      expect(start >= PAGE_BYTES && start % 64 === 0 && block.bytes >= size).toBe(true);
      expect(end).toBeLessThanOrEqual(Math.min(PAGE_BYTES + 20 * MIB, memory.buffer.byteLength - 16));
      expect(blocks.filter(({ address, bytes }) => address < end && start < address + bytes)).toEqual([]);
      blocks.push(block);
    }
    for (const block of blocks) heap.release(block);
    expect(heap.bytes).toBe(0);
  };
  fc.assert(fc.property(steps, run), { seed: 4 });
});

test('a freed block merges with both its neighbours', () => {
  const { heap } = newHeap(4096);
  const [a, b, c] = [0, 1, 2, 3].map(() => heap.allocate(1024));
  for (const block of [a, c, b]) heap.release(block);
  expect(heap.allocate(3072)).toEqual({ address: a.address, bytes: 3072 });
});

test('a memory that cannot grow gives a failure, and serves what still fits', () => {
  const { heap } = newHeap(GIB, 32);
  expect(heap.allocate(4 * MIB).failure.message).toMatch(/no room for 4194304 more bytes beside 0/);
  expect(heap.allocate(MIB).failure).toBeUndefined();
});

test('running out of the budget gives the sizes, spares the variables, and the engine goes on', () =>
  withFreshEngine({ memoryBudget: 10 * MIB }, async () => {
    const weight = gw.variable([1]);
    const hog = gw.variable(gw.ones([2 * MIB]));
    const total = () => gw.tidy(() => gw.ones([MIB]).cumsum().max());
    const failed = total();
    weight.assignAdd(failed);
    await expectRejection(failed.item(), 'RESOURCE_EXHAUSTED', /4194304 more bytes beside 8\d{6} .*10485760/);
    expect(await arraysOf([weight, hog.sum()])).toEqual([[1], 2 * MIB]);
    hog.dispose();
    expect(await total().item()).toBe(MIB);
  }));

test.each([1, 3])('with %i threads, tensors work above 2 GiB, and the memory ends at 4 GiB', (threads) =>
  withFreshEngine({ threads }, async () => {
    const compute = () => {
      const [x, w] = [noise([4, 20, 20, 8]).tensor, noise([3, 3, 8, 8], 2).tensor];
      const { value, grads } = gw.valueAndGrads((x, w) => {
        const images = x.conv2d(w, 2, 'same').depthwiseConv2d(w.slice(0, [3, 3, 8, 1]), 1, 'same');
        const rows = images.maxPool(2, 1, 'same').avgPool(2, 1, 'same').reshape([100, 32]).layerNorm();
        const heads = rows.reshape([1, 2, 50, 32]);
        const mixed = gw
          .attention(heads, heads, heads)
          .reshape([100, 32])
          .gather([3, 1, 3])
          .cumsum(1)
          .sort()
          .softmax();
        return gw.concat([mixed.matMul(rows, false, true), rows.sum(1).mul(rows.max()).expandDims()]).tanh();
      })([x, w]);
      const row = value.slice(0, 1).matMul(gw.randomNormal([100, 9], 0, 1, 'float32', 1));
      return [value, ...grads, row, value.argMax(1), value.mean(0)];
    };
    const results = async () => {
      const tensors = gw.tidy(compute);
      return arraysOf(tensors).finally(() => gw.dispose(tensors));
    };
    const low = await results();

    const whole = gw.tidy(() => gw.variable(gw.ones([GIB])));
    await expectRejection(whole.slice(0, 1).data(), 'RESOURCE_EXHAUSTED', /4294967296 more bytes/);
    whole.dispose();

    // It lies across the address 2^31.
    const size = GIB / 2 + 3;
    const large = gw.tidy(() => gw.variable(gw.range(0, size, 1, 'int32')));
    expect(await gw.tidy(() => large.gather([0, size - 1]).concat(large.slice(size - 2))).array()).toEqual(
      [1 - size, 0, -1, 0].map((step) => size - 1 + step),
    );
    expect(await gw.tidy(() => large.max()).item()).toBe(size - 1);
    const second = gw.tidy(() => large.cumsum().max());
    await expectRejection(second.item(), 'RESOURCE_EXHAUSTED', /2147483660 more bytes beside 2147\d{6} /);
    expect(await results()).toEqual(low);
    large.dispose();
  }),
);
