// Python reads the weights that Gradwire writes, and Gradwire reads fresh ones of Python's.

import * as gw from 'gradwire';
import { loadWeights, saveCheckpoint, saveWeights } from 'gradwire/io';
import { adam } from 'gradwire/nn';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, noise, range } from '../support/values.js';
import { plain, useFolder, usePython } from './python.js';

useEngine();
const [folder, python] = [useFolder(), usePython('weights')];

const plainly = async (entries) =>
  new Map(await Promise.all(entries.map(async ([name, x]) => [name, await plain(x)])));

const SETS = {
  'every dtype and rank': () => [
    ['floats', noise([2, 3, 4]).tensor],
    ['flags', gw.tensor([[true, false, true]])],
    ['ints', gw.tensor([-(2 ** 31), 2 ** 31 - 1, 0], [3], 'int32')],
    ['transposed', noise([2, 3]).tensor.transpose()],
    ['rank 8', noise([1, 2, 1, 2, 1, 2, 1, 2]).tensor],
    ['special', gw.tensor([NaN, Infinity, -Infinity, -0, 3.4e38])],
    ...['float32', 'int32', 'bool'].flatMap((dtype) => [
      [`scalar/${dtype}`, gw.scalar(1, dtype)],
      [`empty/${dtype}`, gw.zeros([2, 0, 3], dtype)],
    ]),
  ],
  // UTF-16 sorts the last two otherwise than UTF-8 does.
  'odd names': () =>
    [
      '__proto__',
      'constructor',
      'couche/poids é',
      '重み',
      'a"b',
      'a',
      'a.b',
      '10',
      '9',
      '\u{1F600}',
      '\uFB01',
    ].map((name, i) => [name, gw.tensor([i, 0.5])]),
  'thousands of tensors': () =>
    range(6000).map((i) => [`encoder/block_${i}/${'attention/'.repeat(i % 9)}kernel`, gw.tensor([i, -i])]),
  'a tensor of many chunks': () => [
    ['flags', gw.tensor([true])],
    ['large', noise([1301, 1001]).tensor],
  ],
  'no tensor': () => [],
};

describe.each([
  ['x.safetensors', 'read_safetensors', 'x.safetensors'],
  ['x.npz', 'read_npz', 'x.npz'],
  ['x.ckpt', 'read_checkpoint', 'x.ckpt'],
  ['y.index', 'read_checkpoint', 'y'],
])('%s', (name, reader, opened) => {
  test.each(Object.keys(SETS))('is read with %s', async (set) => {
    const entries = SETS[set]();
    await saveWeights(join(folder, name), Object.fromEntries(entries));
    const read = new Map(await python(reader, join(folder, opened)));
    const expected = await plainly(entries);
    expect([...read.keys()].sort()).toEqual([...expected.keys()].sort());
    // Comparing bytes is quick, and tells -0 from 0.
    const exactly = ({ dtype, shape, values }) =>
      `${dtype} [${shape}] ${Buffer.from(values.buffer).toString('hex')}`;
    for (const [key, value] of expected) expect(exactly(read.get(key)), key).toBe(exactly(value));
  });
});

describe('every dtype, with its extremes,', () => {
  const ALL =
    `bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex64`.split(
      ' ',
    );
  const OF_NUMPY = ALL.filter((dtype) => dtype !== 'bfloat16');

  const described = async (x) =>
    `${x.dtype} [${x.shape}] ${Buffer.from(await x.bytesToSave()).toString('hex')}`;

  test.each([
    ['safetensors', 'all.safetensors', 'read_safetensors_raw', ALL],
    ['npz', 'all.npz', 'read_npz', OF_NUMPY],
    ['big-endian Fortran npz', 'odd.npz', 'read_npz', OF_NUMPY],
    ['checkpoint', 'all.ckpt', 'read_checkpoint', ALL],
    ['sliced checkpoint', 'sliced.ckpt', 'read_checkpoint', ALL],
  ])("comes from Python's %s, and goes back, bit for bit", async (layout, name, reader, dtypes) => {
    const [theirs, ours] = [join(folder, name), join(folder, `again-${name}`)];
    const expected = await python('write_dtypes', layout, theirs, dtypes);
    const loaded = await loadWeights(theirs, { dtype: 'stored' });
    const found = await Promise.all(
      Object.entries(loaded).map(async ([key, x]) => [key, await described(x)]),
    );
    expect(Object.fromEntries(found)).toEqual(expected);
    await saveWeights(ours, loaded);
    expect(await python('describe_file', reader, ours)).toEqual(expected);
  });
});

test('NumPy reads each tensor as a .npy', async () => {
  for (const [, tensor] of SETS['every dtype and rank']()) {
    await saveWeights(join(folder, 'x.npy'), { x: tensor });
    expect(await python('read_npy', join(folder, 'x.npy'))).toEqual(await plain(tensor));
  }
});

test('tf.train.Checkpoint restores variables by their names', async () => {
  const tensors = { kernel: noise([3, 4]).tensor, step: gw.scalar(12, 'int32') };
  await saveWeights(join(folder, 'named.ckpt'), tensors);
  const restored = await python('restore_by_name', join(folder, 'named.ckpt'), tensors);
  expect(restored).toEqual(Object.fromEntries(await plainly(Object.entries(tensors))));
});

test('an object-based checkpoint goes back into its objects after a change', async () => {
  await python('write_objects', join(folder, 'objects'));
  const loaded = Object.entries(await loadWeights(join(folder, 'objects')));
  await saveWeights(join(folder, 'changed.ckpt'), new Map(loaded.map(([name, x]) => [name, x.mul(3)])));
  expect(await python('restore_objects', join(folder, 'changed.ckpt'))).toEqual([[6, 3], [3, 3], 3]);
});

test('safetensors opens a training checkpoint', async () => {
  const variables = { 'dense.kernel': gw.variable(noise([3, 2]).tensor) };
  const optimizer = adam({ learningRate: 0.1 });
  optimizer.minimize(() => variables['dense.kernel'].square().sum(), variables);
  const path = join(folder, 'training.safetensors');
  await saveCheckpoint(path, { variables, optimizer, step: 1 });
  const read = await python('read_safetensors', path);
  const own = read.filter(([name]) => name.includes('dense.kernel')).map(([, value]) => value);
  expect(own).toContainEqual(await plain(variables['dense.kernel']));
  // The variable, and Adam's two moments.
  expect(own.map(({ shape }) => shape)).toEqual([
    [3, 2],
    [3, 2],
    [3, 2],
  ]);
});

test('the samples of another seed load as Python says', async () => {
  const samples = join(folder, 'samples');
  await python('write_samples', samples, 7);
  const { weights, refused } = JSON.parse(readFileSync(join(samples, 'expected.json'), 'utf8'));
  expect(Object.keys(weights)).toEqual(
    expect.arrayContaining(['mixed.safetensors', 'stored.npz', 'sliced.index']),
  );
  for (const [file, expected] of Object.entries(weights)) {
    const loaded = await plainly(Object.entries(await loadWeights(join(samples, file))));
    expect([...loaded.keys()].sort(), file).toEqual(Object.keys(expected).sort());
    for (const [name, { dtype, shape, data }] of Object.entries(expected)) {
      const { values } = loaded.get(name);
      expect(loaded.get(name), `${name} of ${file}`).toEqual({
        dtype,
        shape,
        values: values.constructor.from(data),
      });
    }
  }
  for (const [file, { code, messageMatches }] of Object.entries(refused))
    await expectRejection(loadWeights(join(samples, file)), code, new RegExp(messageMatches, 'i'));
});
