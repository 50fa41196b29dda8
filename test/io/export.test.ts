// saveModel without Python. What TensorFlow makes of its files is tested in test/interop/.

import * as gw from 'gradwire';
import { Graph } from 'gradwire/graph';
import { files, loadWeights, saveModel } from 'gradwire/io';
import { describe, expect, test } from 'vitest';
import { onCpu, useEngine } from '../support/engine.js';
import { arraysOf, expectRejection, expectThrow, range } from '../support/values.js';

useEngine();

let count = 0;
const freshFolder = () => `mem://export-${count++}`;
const rows = { dtype: 'float32', shape: [-1, 2] };
const storedIn = async (folder) =>
  arraysOf(Object.values(await loadWeights(`${folder}/variables/variables`)));

async function expectRefusal(f, args, code, message, options?) {
  const folder = freshFolder();
  await expectRejection(saveModel(folder, f, args, options), code, message);
  expect(await files.stat(folder)).toBeUndefined();
}

test('writes the files of a SavedModel, and reports its progress', async () => {
  const [folder, w, reports] = [freshFolder(), gw.variable([1, 2]), []];
  await saveModel(folder, (x) => x.mul(w), [rows], { onProgress: (progress) => reports.push(progress) });
  expect(await files.list(folder)).toEqual(['saved_model.pb', 'variables']);
  expect(await files.list(`${folder}/variables`)).toEqual([
    'variables.data-00000-of-00001',
    'variables.index',
  ]);
  expect(reports.at(-1).done).toBe(reports.at(-1).total);
});

test('stores the values of the call, though they are then assigned or disposed', async () => {
  const folder = freshFolder();
  const [a, b, scale] = [gw.variable([1, 2]), gw.variable(3), gw.tensor([4, 5])];
  let saving;
  gw.tidy(() => void (saving = saveModel(folder, (x) => x.mul(a).add(b).mul(scale), [gw.zeros([2])])));
  a.assign([0, 0]);
  gw.dispose([b, scale]);
  await saving;
  expect(await storedIn(folder)).toEqual([[1, 2], 3]);
});

test('stores variables in their own dtypes', async () => {
  const folder = freshFolder();
  const variables = [gw.tensor([0.1], [1], 'bfloat16'), gw.tensor([2n ** 64n - 1n], [1], 'uint64')].map((x) =>
    gw.variable(x, false),
  );
  await saveModel(folder, () => variables, []);
  const stored = Object.values(await loadWeights(`${folder}/variables/variables`, { dtype: 'stored' }));
  expect(stored.map(({ dtype }) => dtype)).toEqual(['bfloat16', 'uint64']);
  expect(await arraysOf(stored)).toEqual([[0.10009765625], [2n ** 64n - 1n]]);
});

test('of two saves to one folder, the later stays', async () => {
  const [folder, first, second, offset] = [freshFolder(), gw.variable(1), gw.variable(2), gw.tensor([1, 2])];
  await Promise.all([
    saveModel(folder, () => first.add(offset), []),
    saveModel(folder, () => second.neg(), []),
  ]);
  expect(await storedIn(folder)).toEqual([2]);
});

test('runs nothing, draws nothing and keeps nothing', async () => {
  const [steps, scale] = [gw.variable(0), gw.tensor([1, 2])];
  const f = (x) => (steps.assignAdd(1), gw.dropout(x.mul(scale), 0.5));
  const draw = () => gw.tidy(() => [gw.randomUniform([3]).array()])[0];
  gw.setSeed(1);
  const expected = await draw();
  const before = gw.memory();
  gw.setSeed(1);
  await saveModel(freshFolder(), f, [rows]);
  await expectRefusal((x) => f(x).mul(1 / x.shape[0]), [rows], 'UNIMPLEMENTED', /batch size/);
  expect([gw.memory(), await steps.item(), await draw()]).toEqual([before, 0, expected]);
});

test('a function may make its variables in its first trace', async () => {
  const folder = freshFolder();
  let w;
  await saveModel(folder, (x) => x.matMul((w ??= gw.variable(gw.randomNormal([2, 1])))), [rows]);
  expect(await storedIn(folder)).toEqual([await w.array()]);
});

test('lists every op of WGSL, wherever it is, or exports its fallback', async () => {
  const defined = (name, fallback?) =>
    gw.defineOp({
      name,
      inputs: ['x'],
      output: ([x]) => ({ shape: x.shape }),
      wgsl: 'fn compute(i: i32) -> f32 { return 1.0; }',
      fallback,
    });
  const [first, second, third] = [defined('first'), defined('second'), defined('third', ([x]) => x.pow(0))];
  const f = (x) => gw.scan((state) => [second(state)], third(first(x)), null, { length: 2 })[0];
  await expectRefusal(
    f,
    [gw.zeros([2])],
    'UNIMPLEMENTED',
    onCpu ? /run first, second\./ : /run first, third, second\./,
  );
});

describe('an open batch size is refused', () => {
  test.each([
    ['with a step for each row', (x) => gw.addN(x.unstack()), /other work/],
    ['with values that were computed from it', (x) => x.mul(range(x.shape[0]).map((i) => [i])), /other work/],
    ['with a fraction of it', (x) => x.slice(0, x.shape[0] >> 1), /slice takes a number/],
    ['with a half of another value', (x) => x.cast('float16').mul(x.shape[0] + 0.5), /mul takes a number/],
    ['with its reciprocal', (x) => x.mul(1 / x.shape[0]), /mul takes a number/],
    [
      'with a limit that only a large one reaches',
      (x) => x.slice(0, Math.min(x.shape[0], 64)),
      /slice takes a number/,
    ],
    ['with a branch on it', (x) => (x.shape[0] > 100 ? x.exp() : x.sin()), /other work/],
    [
      'with results that it swaps',
      (x) => [x.exp(), x.sin()].sort(() => (x.shape[0] > 5 ? -1 : 1)),
      /other results|other work/,
    ],
    ['where one size fails', (x) => x.add(gw.ones([3, 2])), /at a size of 4, add: shapes/],
  ])('%s', (_, f, message) => expectRefusal(f, [rows], 'UNIMPLEMENTED', message));

  test('but not because a large one would be too large', async () => {
    const folder = freshFolder();
    await saveModel(folder, (x) => x.relu(), [{ dtype: 'float32', shape: [null, 2 ** 25] }]);
    expect(await files.list(folder)).toContain('saved_model.pb');
  });
});

describe('bad input', () => {
  const same = (x) => x;
  test.each([
    ['no function', () => [{}, []], /expected a function/],
    ['a tensor as the arguments', () => [same, gw.zeros([2])], /must be an array, such as \[x\]/],
    ['no arguments', () => [same], /must be an array/],
    [
      'an open size after the first',
      () => [same, [{ dtype: 'float32', shape: [2, -1] }]],
      /only the first size/,
    ],
    ['an unknown dtype', () => [same, [{ dtype: 'complex128', shape: [] }]], /"complex128"/],
    ['no result', () => [() => {}, []], /must return tensors, not undefined/],
    ['a number among the results', () => [(x) => [x, 3], [rows]], /must return tensors, not 3/],
    ['an async function', () => [async (x) => x, [rows]], /returned a promise/],
    [
      'an op that fails',
      () => [(x) => x.matMul([[1, 2, 3]]), [rows]],
      /^saveModel: matMul: inner sizes differ/,
    ],
  ])('%s', (_, make, message) => {
    const [f, args] = make();
    return expectRefusal(f, args, 'INVALID_ARGUMENT', message);
  });

  test('a GraphFunction of unknown rank needs arguments', () => {
    const graph = new Graph();
    const x = graph.placeholder('float32', null, { name: 'x' });
    const f = graph.toFunction({ inputs: [x], outputs: [graph.op('neg', [x])] });
    return expectRefusal(f, null, 'INVALID_ARGUMENT', /"x" has no known rank/);
  });

  test('an abort, a failed value, and a call inside jit', async () => {
    await expectRefusal(same, [rows], 'CANCELLED', /cancelled/, { signal: AbortSignal.abort() });
    const failed = gw.gather([1, 2], [0, 5]);
    await expectRefusal((x) => x.add(failed), [rows], 'INVALID_ARGUMENT', /index 5 is out of range/);
    expectThrow(
      gw.jit(() => saveModel(freshFolder(), same, [rows])),
      'FAILED_PRECONDITION',
      /^saveModel/,
    );
  });
});
