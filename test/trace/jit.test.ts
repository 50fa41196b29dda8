// Signatures, results, the cache and bad input.

import * as gw from 'gradwire';
import { afterEach, expect, test, vi } from 'vitest';
import { costOf, onCpu, useEngine } from '../support/engine.js';
import { expectRejection, expectThrow, range } from '../support/values.js';
import { expectValues, ints, read } from './support.js';

useEngine();
afterEach(vi.restoreAllMocks);

test('each signature is traced once', () => {
  class Box {}
  const [x, variable, symbol] = [gw.tensor([1, 2]), gw.variable([1, 2]), Symbol()];
  const [box, callback] = [new Box(), () => {}];
  const signatures = () => [
    ...[x.neg(), x.toInt(), x.reshape([2, 1]), gw.zeros([3]), new Float32Array(4), new Int32Array(4)],
    ...[[x], [x, x], [[x], x], [x, [x]], { a: x }, { b: x }, new Map([['a', x]]), [], {}],
    ...[0, -0, NaN, 1, 1n, '1', true, 'true', null, undefined, 'float32[2]', [1, 2], ['1, 2'], symbol],
    ...[variable, box, callback],
  ];
  const f = gw.jit(() => {}, { maxTraces: 100 });
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  for (const arg of [...signatures(), ...signatures()]) f(arg);
  expect(f.traceCount).toBe(signatures().length);
  for (const arg of [gw.variable([1, 2]), new Box(), () => {}, Symbol()]) f(arg);
  expect(f.traceCount).toBe(signatures().length + 4);
});

test('arguments and results keep their nesting, and tensors and typed arrays are inputs', async () => {
  const f = gw.jit(({ pair: [a, b], map }, scale) => ({
    sum: a.add(b).mul(scale),
    rest: [new Map([[1, map.get('k').neg()]]), `${a.dtype} ${b.dtype} ${b.shape}`, null],
  }));
  for (const n of [1, 5]) {
    const argument = { pair: [gw.tensor([n, 2]), Int32Array.of(n, 0)], map: new Map([['k', gw.scalar(n)]]) };
    await expectValues(f(argument, 10), {
      sum: [20 * n, 20],
      rest: [new Map([[1, -n]]), 'float32 int32 2', null],
    });
  }
  expect(f.traceCount).toBe(1);
});

test('a method is traced for each object, and an arrow function once for all', async () => {
  class Scale {
    constructor(factor) {
      this.factor = gw.variable(factor);
    }
    apply(x) {
      return x.mul(this.factor);
    }
  }
  const method = (Scale.prototype.apply = gw.jit(Scale.prototype.apply));
  const [a, b, x] = [new Scale(2), new Scale(3), gw.scalar(5)];
  await method.compile([x], { thisArg: a });
  await expectValues([a.apply(x), b.apply(x), a.apply(x), method.traceCount], [10, 15, 10, 2]);

  const arrow = gw.jit((y) => y.neg());
  await arrow.compile([x]);
  await expectValues([{ arrow }.arrow(x), { arrow }.arrow(x), arrow.traceCount], [-5, -5, 1]);
});

test('a JavaScript value is frozen at the trace, and a tensor is kept alive', async () => {
  let factor = 2;
  const offset = gw.tensor([1, 2]);
  const f = gw.jit((x) => x.mul(factor).add(offset).add([10, 20]));
  f(gw.ones([2]));
  factor = 3;
  offset.dispose();
  await expectValues(f(gw.tensor([3, 4])), [17, 30]);
});

test.each([
  ['replayed', (call) => call()],
  ['under a tape', (call) => new gw.GradientTape().record(call)],
])('%s, each result can be disposed by itself', async (_, around) => {
  const [x, closed] = [gw.tensor([1, 2]), gw.tensor([3, 4])];
  const f = gw.jit((a, b) => {
    const [sum, constant] = [a.add(b), gw.tensor([5, 6])];
    return [a, a, b, sum, sum, a.add(b), closed, constant, constant, a.mul(1)];
  });
  const expected = [1, 1, 1, 2, 2, 2, 3, 5, 5, 1].map((n) => [n, n === 2 ? 4 : n + 1]);
  for (let turn = 0; turn < 2; turn++) {
    for (const [i, result] of around(() => f(x, x)).entries()) {
      await expectValues(result, expected[i]);
      result.dispose();
    }
  }
  await expectValues([x.sum(), closed.sum()], [3, 7]);
});

test('it takes empty tensors, no inputs and no outputs', async () => {
  const f = gw.jit((empty, x) => [empty, empty.exp(), empty.sum(0), gw.concat([empty, x]), x.slice(0, 0)]);
  for (let turn = 0; turn < 2; turn++)
    await expectValues(f(gw.zeros([0, 2]), gw.ones([1, 2])), [[], [], [0, 0], [[1, 1]], []]);
  await expectValues(gw.jit(() => [gw.range(0, 2), gw.ones([2]), gw.tensor([])])(), [[0, 1], [1, 1], []]);
  await expectValues([gw.jit(() => {})(), gw.jit((x) => x.size)(gw.ones([3]))], [undefined, 3]);
  await gw.sync();
});

test('jitted functions nest, and may close over the tensors of an outer trace', async () => {
  let scale;
  const inner = gw.jit((x) => x.mul(scale).add([1, 2]));
  const outer = gw.jit((x, by) => {
    scale = by.add(1);
    return inner(inner(x));
  });
  await expectValues(outer(gw.ones([2]), gw.scalar(1)), [7, 10]);
  await expectValues(outer(gw.ones([2]), gw.scalar(2)), [13, 17]);
  await expectValues(outer(gw.ones([2]), gw.tensor([0, 1])), [3, 10]);
  expect([outer.traceCount, inner.traceCount]).toEqual([2, 2]);

  const power = gw.jit((x, n) => (n === 0 ? gw.onesLike(x) : x.mul(power(x, n - 1))));
  await expectValues(power(gw.scalar(2), 5), 32);
});

test('the cache drops the trace that has been unused longest, and dispose drops all', async () => {
  const f = gw.jit((x, n) => x.add([n, n]), { maxTraces: 2 });
  const counts = [];
  for (const n of [1, 2, 1, 3, 1, 2, 3]) counts.push([f(gw.ones([2]), n).sum(), f.traceCount]);
  f.dispose();
  f.dispose();
  counts.push([f(gw.ones([2]), 3).sum(), f.traceCount]);
  expect((await read(counts)).join(' ')).toBe('4,1 6,2 4,2 8,3 4,3 6,4 8,5 8,6');
});

test('it warns once when it keeps retracing, but not of a few shapes', () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const step = gw.jit((x) => x.size, { name: 'step' });
  for (const i of range(50)) step(gw.zeros([i % 4]));
  expect(warn).not.toHaveBeenCalled();
  for (const i of range(50)) step(gw.zeros([1]), i);
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/step keeps being traced.*\[float32\[1\], 7\]/)]]);
});

test('compile reports its progress, runs nothing, and leaves nothing to compile', async () => {
  const total = gw.variable(0);
  const f = gw.jit((x) => {
    const [last] = gw.scan((sum, row) => [sum.add(row.sinh().max())], 0, x.cosh().log1p());
    total.assignAdd(last.atan());
  });
  const [x, seen] = [gw.tensor(new Float32Array(6), [2, 3]), []];
  await total.data();
  const compiling = await costOf(() => f.compile([x], { onProgress: (progress) => seen.push(progress) }));
  expect([compiling.dispatches, await total.item(), compiling.pipelinesCompiled > 0]).toEqual([0, 0, !onCpu]);
  expect(seen.at(-1).total).toBeGreaterThan(2);
  expect(seen.at(-1).done).toBe(seen.at(-1).total);
  expect(seen.every(({ done }, i) => i === 0 || done > seen[i - 1].done)).toBe(true);
  expect((await costOf(() => [f(x), gw.sync()][1])).pipelinesCompiled).toBe(0);
  expect([await total.item(), f.traceCount]).toEqual([expect.closeTo(Math.atan(1.5), 5), 1]);
});

test('a function may be disposed while it compiles', async () => {
  const f = gw.jit((x) => x.add([1, 2]));
  const compiling = f.compile([gw.zeros([2])]);
  f.dispose();
  await compiling;
  await expectValues(f(gw.ones([2])), [2, 3]);
});

test.each([
  ['data', (x) => x.data()],
  ['item', (x) => x.sum().item()],
  ['array', () => gw.variable([1]).array()],
  ['buffer', (x) => x.buffer()],
  ['whereAsync', (x) => gw.whereAsync(x.greater(0))],
  ['booleanMaskAsync', (x) => gw.booleanMaskAsync(x, [true, false])],
  ['nonMaxSuppressionAsync', (x) => gw.image.nonMaxSuppressionAsync(gw.ones([2, 4]), x, 1)],
  ['checkGradients', (x) => gw.checkGradients(gw.exp, [x])],
])('%s is refused while tracing', (_, reading) => {
  const f = gw.jit((x) => void reading(x), { name: 'step' });
  expectThrow(() => f(gw.ones([2])), 'FAILED_PRECONDITION', /cannot .* while step is traced/);
});

test('a tensor that escapes names its op and its function', async () => {
  let escaped;
  const leaky = (x) => void (escaped = gw.keep(x.exp()));
  gw.jit(leaky)(gw.ones([2]));
  const message = /shape \[2\] from exp escaped from the trace of leaky/;
  for (const use of [gw.neg, gw.variable, gw.jit(gw.neg), gw.jit(() => escaped), (x) => gw.ones([2]).add(x)])
    expectThrow(() => use(escaped), 'FAILED_PRECONDITION', message);
  await expectRejection(escaped.data(), 'FAILED_PRECONDITION', message);
  escaped.dispose();
  await gw.sync();
});

test('bad functions, options and arguments are refused by name', async () => {
  const [cycle, disposed] = [[], gw.ones([1])];
  cycle.push(cycle);
  disposed.dispose();
  const jitted = (f) => gw.jit(f, { name: 'step' });
  for (const [call, message] of [
    [() => gw.jit(3), /^jit: expected a function/],
    [() => gw.jit(gw.neg, { maxTraces: 0 }), /^jit: maxTraces/],
    [() => gw.jit(gw.neg, { pases: false }), /^jit: .*"pases"/],
    [() => gw.jit(gw.neg, { passes: { fusoin: false } }), /^jit: .*"fusoin"/],
    [() => gw.jit(gw.neg, { passes: { fusion: 'no' } }), /^jit: fusion/],
    [() => jitted(async (x) => (await x).neg())(gw.ones([1])), /^step: the function returned a promise/],
    [() => jitted(() => {})(cycle), /^step: the values contain themselves/],
    [() => jitted(() => cycle)(), /^step: the values contain themselves/],
    [() => jitted((x) => x.matMul(x))(gw.ones([2, 3])), /^matMul: inner sizes differ/],
    [() => jitted((x) => (x < 1 ? x : x.neg()))(gw.scalar(0)), /a tensor is not a number/],
  ])
    expectThrow(call, 'INVALID_ARGUMENT', message);
  expectThrow(() => jitted(gw.neg)(disposed), 'FAILED_PRECONDITION', /^step: .*was disposed/);
  await expectRejection(jitted(gw.neg).compile(ints(1)), 'INVALID_ARGUMENT', /^compile: the arguments/);
  await expectRejection(jitted(gw.neg).compile([1], { onProgress: 1 }), 'INVALID_ARGUMENT', /^compile: /);
});

test('an error of the function passes through, assigns nothing, and is not cached', async () => {
  const [variable, error] = [gw.variable(1), new RangeError('mine')];
  let fails = true;
  const f = gw.jit(() => {
    variable.assignAdd(1);
    if (fails) throw error;
  });
  expect(f).toThrow(error);
  fails = false;
  f();
  await expectValues([variable, f.traceCount], [2, 1]);
});
