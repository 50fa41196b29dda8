import * as gw from 'gradwire';
import { adam } from 'gradwire/nn';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { useEngine, withFreshEngine } from '../support/engine.js';
import { expectRejection, expectThrow, noise, range } from '../support/values.js';

useEngine();

const MIB = 2 ** 20;

/** Nothing is awaited in between, so no finalizer can run. */
function tensorsLeftBy(body) {
  const before = gw.memory().numTensors;
  body();
  return gw.memory().numTensors - before;
}

test('memory counts tensors and their bytes at once', () => {
  const before = gw.memory();
  const made = [gw.zeros([2, 3]), gw.tensor([true, false])];
  expect(gw.memory()).toEqual({ numTensors: before.numTensors + 2, numBytes: before.numBytes + 26 });
  gw.dispose(made);
  expect(gw.memory()).toEqual(before);
});

test('an op or a gradient leaves only its results, even when it throws', () => {
  const x = noise([2, 3]).tensor;
  expect(tensorsLeftBy(() => x.logSumExp(1))).toBe(1);
  expect(tensorsLeftBy(() => x.moments())).toBe(2);
  expect(tensorsLeftBy(() => gw.grad(gw.grad((y) => y.softmax().square()))(x))).toBe(1);
  expect(tensorsLeftBy(() => gw.jvp(gw.recompute(gw.layerNorm), [x], [x]))).toBe(2);
  expect(tensorsLeftBy(() => expect(() => gw.add([1, 2], [1, 2, 3])).toThrow())).toBe(0);
  expect(tensorsLeftBy(() => expect(() => gw.grad((y) => y.exp().reshape([7]))(x)).toThrow())).toBe(0);
});

test('an op that changes nothing still gives a tensor of its own', async () => {
  const x = gw.tensor([1, 2]);
  gw.dispose([x.reshape([2]), x.toFloat(), x.sum([]), x.dropout(0), gw.concat([x]), gw.tensor(x)]);
  expect(await x.array()).toEqual([1, 2]);
});

test('tidy frees all but what is returned, kept or a variable', async () => {
  let kept, variable, freed;
  const result = gw.tidy(() => {
    [kept, variable, freed] = [gw.keep(gw.scalar(1)), gw.variable(2), gw.tidy(() => gw.scalar(3))];
    return { list: [gw.scalar(4)], map: new Map([[0, gw.scalar(5)]]) };
  });
  expect([kept, variable, result.list[0], result.map.get(0), freed].map((x) => x.isDisposed)).toEqual([
    false,
    false,
    false,
    false,
    true,
  ]);
  expect(await variable.item()).toBe(2);
});

test('tidy refuses an async function and frees what it made', () => {
  expect(
    tensorsLeftBy(() => expectThrow(() => gw.tidy(async () => gw.scalar(1)), 'INVALID_ARGUMENT', /promise/)),
  ).toBe(0);
});

test('dispose walks cycles, is harmless twice, and lets a begun read finish', async () => {
  const x = gw.tensor([1, 2]).add(1);
  const reading = x.array();
  const owner = { x, nothing: null };
  owner.self = owner;
  gw.dispose(owner);
  x.dispose();
  expect([await reading, x.shape]).toEqual([[2, 3], [2]]);
  expectThrow(() => x.add(1), 'FAILED_PRECONDITION', /^add: .*\[2\] was disposed/);
  await expectRejection(x.data(), 'FAILED_PRECONDITION', /disposed/);
});

test('using frees tensors and tapes', () => {
  const w = gw.variable([1, 2]);
  const left = tensorsLeftBy(() => {
    using tape = new gw.GradientTape({ persistent: true });
    using y = tape.record(() => w.gelu());
    expect(y.shape).toEqual([2]);
  });
  expect(left).toBe(0);
});

test('the collector frees forgotten tensors, and what a forgotten tape saved', () =>
  withFreshEngine({}, async () => {
    const w = gw.variable([1, 2]);
    range(20).forEach(() => new gw.GradientTape().record(() => w.exp().sin()));
    await gw.sync();
    for (let attempt = 0; attempt < 100 && gw.memory().numTensors > 1; attempt++) {
      globalThis.gc();
      await sleep(10);
    }
    expect(gw.memory().numTensors).toBe(1);
    expect(await w.array()).toEqual([1, 2]);
  }));

test('a loop that forgets far more than the budget still runs, without a forced collection', () =>
  withFreshEngine({ memoryBudget: 1536 * MIB }, async () => {
    const data = new Float32Array(4 * MIB);
    for (let step = 0; step < 200; step++) expect(await gw.tensor(data).slice(0, 1).item()).toBe(0);
  }));

test('running out of memory names tidy, and the engine goes on', () =>
  withFreshEngine({ memoryBudget: 8 * MIB }, async () => {
    const held = range(12).map(() => gw.randomUniform([MIB / 4]));
    await expectRejection(held.at(-1).data(), 'RESOURCE_EXHAUSTED', /^randomUniform: .*budget.*tidy/);
    expect((await held[0].data()).length).toBe(MIB / 4);
    gw.dispose(held);
    expect(
      await gw
        .randomUniform([MIB / 4])
        .less(1)
        .all()
        .item(),
    ).toBe(1);
  }));

test('device memory is flat over 1,000 steps of training', () =>
  withFreshEngine({}, async () => {
    const [w, optimizer] = [gw.tidy(() => gw.variable(noise([8, 4]).tensor)), adam()];
    const bytesAfter = async (steps) => {
      for (let step = 0; step < steps; step++) {
        using loss = optimizer.minimize(
          () => gw.sparseSoftmaxCrossEntropyWithLogits([0, 3], gw.randomNormal([2, 8]).matMul(w)).mean(),
          [w],
        );
        await loss.item();
      }
      return [(await gw.stats()).deviceBytes, gw.memory().numTensors];
    };
    const early = await bytesAfter(20);
    expect(await bytesAfter(1000)).toEqual(early);
  }));
