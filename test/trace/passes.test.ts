// Each pass does its work, can be switched off alone, and changes no value.

import * as gw from 'gradwire';
import { expect, test } from 'vitest';
import { costOf, useEngine } from '../support/engine.js';
import { noise } from '../support/values.js';
import { expectSame, expectValues, read } from './support.js';

useEngine();

const table = [
  [1, 2],
  [3, 4],
];

async function dispatchesOf(f, passes) {
  const [jitted, x] = [gw.jit(f, { passes }), noise([2, 2]).tensor];
  await expectSame(jitted(x), f(x));
  return (await costOf(() => read(jitted(x)))).dispatches;
}

test.each([
  ['deadCode', 1, 2, (x) => [x.softmax(), x.neg()][1]],
  ['commonSubexpressions', 2, 3, (x) => x.softmax().add(x.softmax())],
  ['constantFolding', 1, 2, (x) => x.matMul(gw.matMul(table, table))],
  ['algebra', 1, 2, (x) => x.mul(1).neg().neg().sub(0).transpose().transpose().div(1).matMul(x)],
  ['fusion', 1, 3, (x) => x.matMul(x).add(1).relu()],
])('%s leaves %i of %i dispatches', async (name, on, off, f) => {
  expect([await dispatchesOf(f), await dispatchesOf(f, { [name]: false })]).toEqual([on, off]);
  expect(await dispatchesOf(f, false)).toBeGreaterThanOrEqual(off);
});

test('several outputs share one kernel', async () => {
  const f = (x) => [x.neg(), x.square().add(1), x.square(), x.abs()];
  expect([await dispatchesOf(f), await dispatchesOf(f, { fusion: false })]).toEqual([1, 4]);
});

test('no pass touches a NaN, an infinity or the sign of a zero', async () => {
  const f = (x) => [
    ...[0, -0].flatMap((zero) => [x.mul(zero), x.sub(zero), x.add(zero), gw.fill([2], zero).neg()]),
    ...[NaN, Infinity, -Infinity].map((value) => x.add(value)),
    gw.scalar(2 ** 24 + 1).sub(2 ** 24),
    gw.scalar(2 ** 31 - 1, 'int32').add(1),
    x.slice(0, 1).mul(gw.ones([2])),
  ];
  const x = gw.tensor([-0, 0, Infinity, NaN]);
  await expectValues(gw.jit(f)(x), await read(f(x)));
});
