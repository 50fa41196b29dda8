// What a jitted function reads from objects, and what it prints.

import * as gw from 'gradwire';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection } from '../support/values.js';

useEngine();

describe('an instance of a class', () => {
  class State {
    scale = 1;
    calls = 0;
    inner = { list: [gw.scalar(1)], byName: new Map([['a', gw.scalar(10)]]) };
    #secret = 1000;
    constructor(public value = gw.scalar(100)) {}
    total() {
      return gw
        .addN([this.value, this.inner.list[0], this.inner.byName.get('a')])
        .add(this.#secret)
        .mul(this.scale);
    }
  }

  test.each([
    ['an argument', () => gw.jit((state) => state.total())],
    [
      'this',
      (method = gw.jit(State.prototype.total)) =>
        (state) =>
          method.call(state),
    ],
    [
      'an argument of two traces',
      (inner = gw.jit((state) => state.total())) => gw.jit((state) => inner(state)),
    ],
  ])('as %s gives the result of the fields that it has now', async (_, make) => {
    const [state, total] = [new State(), make()];
    const changes = [
      () => {},
      () => (state.value = gw.scalar(200)),
      () => (state.inner.list[0] = gw.scalar(2)),
      () => state.inner.byName.set('a', gw.scalar(20)),
      () => (state.scale = -1),
    ];
    const results = changes.map((change) => (change(), total(state)));
    expect(await gw.stack(results).array()).toEqual([1111, 1211, 1212, 1222, -1222]);
  });

  test('is left as it was, and a field that is not read or that the function counts up causes no trace', () => {
    const state = new State();
    const fields = Object.getOwnPropertyDescriptors(state);
    const [total, counting] = [gw.jit((own) => own.total()), gw.jit((own) => (own.calls++, own.total()))];
    total(state);
    expect(Object.getOwnPropertyDescriptors(state)).toEqual(fields);
    for (let i = 0; i < 3; i++) [total, counting].forEach((f) => (state.calls++, f(state)));
    expect([total.traceCount, counting.traceCount, state.calls]).toEqual([1, 1, 7]);
  });
});

describe('print', () => {
  async function printedBy(work) {
    const log = vi.spyOn(console, 'log').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    await work();
    await gw.sync();
    return log.mock.calls.map(([text]) => text.replace('Tensor\n', ''));
  }

  test('logs at each call, in the order of the code, between eager prints', async () => {
    const count = gw.variable(0);
    const step = gw.jit((x) => {
      count.print();
      count.assignAdd(1);
      x.print();
      x.print();
      gw.print([true, false], true);
    });
    const lines = await printedBy(() => {
      step(gw.tensor([7]));
      gw.print(-1);
      new gw.GradientTape().record(() => step(gw.tensor([8])));
    });
    const flags = 'Tensor bool [2]\n[true, false]';
    expect(lines).toEqual(['0', '[7]', '[7]', flags, '-1', '1', '[8]', '[8]', flags]);
  });

  test('logs each turn of a loop and the branch that ran, and not again for a gradient', async () => {
    const turn = (total, x) => {
      const next = gw.cond(
        x.greater(1),
        () => (x.print(), total.mul(x)),
        () => (gw.print(0), total),
      );
      return [next];
    };
    const slope = gw.jit(gw.grad((start) => gw.scan(turn, start, [1, 2, 3])[0]));
    expect(await printedBy(async () => expect(await slope(gw.scalar(1)).item()).toBe(6))).toEqual([
      '0',
      '2',
      '3',
    ]);
  });

  test('shows a failure in the place of a value, and leaves it to be reported', async () => {
    const lines = await printedBy(async () => {
      gw.jit((x) => void x.gather([3]).print())(gw.ones([2]));
      await expectRejection(gw.sync(), 'INVALID_ARGUMENT', /index 3/);
    });
    expect(lines).toEqual([expect.stringMatching(/^It has failed: gather: the index 3/)]);
  });
});
