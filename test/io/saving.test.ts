import fc from 'fast-check';
import * as gw from 'gradwire';
import { loadWeights, openWeights, saveWeights, serializeWeights } from 'gradwire/io';
import { expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection, range, sizeOf } from '../support/values.js';
import { arraysByName, scratchFolder } from './support.js';

useEngine();

const FORMATS = ['safetensors', 'npz', 'tensorflow'];

const tensorValues = fc
  .tuple(fc.constantFrom('float32', 'int32', 'bool'), fc.array(fc.nat(3), { maxLength: 4 }))
  .chain(([dtype, shape]) => {
    const element = { float32: fc.float(), int32: fc.integer(), bool: fc.nat(1) }[dtype];
    return fc
      .array(element, { minLength: sizeOf(shape), maxLength: sizeOf(shape) })
      .map((data) => ({ dtype, shape, data }));
  });
const names = fc.oneof(
  fc.string({ unit: 'grapheme', minLength: 1 }).filter((name) => !name.includes('\0')),
  fc.constantFrom(
    '__proto__',
    'constructor',
    ' a ',
    '/a',
    'a/',
    '../a',
    'a\\b',
    'a.npy',
    '\uFEFFa',
    'a"',
    'C:a',
  ),
);

test.each(FORMATS)('any tensors come back from %s as they were', (format) =>
  fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(fc.tuple(names, tensorValues), { selector: ([name]) => name, maxLength: 5 }),
      async (entries) => {
        const tensors = new Map(
          entries.map(([name, { dtype, shape, data }]) => [name, gw.tensor(data, shape, dtype)]),
        );
        const loaded = new Map(
          Object.entries(await loadWeights(await serializeWeights(tensors, { format }))),
        );
        expect([...loaded.keys()].sort()).toEqual([...tensors.keys()].sort());
        for (const [name, { dtype, shape }] of entries) {
          expect(loaded.get(name)).toMatchObject({ dtype, shape });
          expect(await loaded.get(name).data()).toEqual(await tensors.get(name).data());
        }
      },
    ),
    { seed: 6, numRuns: 60 },
  ),
);

test('a checkpoint of thousands of tensors has many index blocks', async () => {
  const tensors = Object.fromEntries(range(3000).map((i) => [`layer_${i}/kernel`, gw.scalar(i)]));
  const reader = await openWeights(await serializeWeights(tensors, { format: 'tensorflow' }));
  expect(reader.entries.map(({ name }) => name)).toEqual(Object.keys(tensors).sort());
  expect(await (await reader.read('layer_2999/kernel')).item()).toBe(2999);
});

test('the values are those at the call, and nested names are joined', async () => {
  const [w, b] = [gw.variable([1, 2]), gw.tensor([3, 4])];
  const { numTensors } = gw.memory();
  const saving = gw.tidy(() => [
    saveWeights('mem://at-the-call', { layers: [{ w, b }] }, { metadata: { note: 'é' } }),
  ])[0];
  w.assign([0, 0]);
  b.dispose();
  await saving;
  expect(gw.memory().numTensors).toBeLessThanOrEqual(numTensors - 1);
  expect(await arraysByName(await loadWeights('mem://at-the-call'))).toEqual({
    'layers.0.w': [1, 2],
    'layers.0.b': [3, 4],
  });
  expect((await openWeights('mem://at-the-call')).metadata).toEqual({ note: 'é' });
});

test('a tensor that failed on the device fails the save, which leaves the old file', async () => {
  const path = `${scratchFolder()}/w.npy`;
  await saveWeights(path, { w: gw.tensor([1]) });
  await expectRejection(
    saveWeights(path, { bad: gw.gather([1, 2], gw.tensor([5, 0], [2], 'int32')) }),
    'INVALID_ARGUMENT',
    /"bad": gather/,
  );
  expect(await arraysByName(await loadWeights(path))).toEqual({ w: [1] });
});

test('what cannot be saved is refused', async () => {
  const w = gw.tensor([1]);
  for (const [name, tensors, options, cause] of [
    ['w.h5', { w }, {}, /extension of "w.h5"/],
    ['w.npy', { w, v: w }, {}, /one tensor, not 2/],
    ['w', w, {}, /object of tensors/],
    ['w', { w: [1] }, {}, /"w.0" must be a tensor/],
    ['w', { 'a.b': w, a: { b: w } }, {}, /two tensors have the name "a.b"/],
    ['w', { __metadata__: w }, {}, /keeps the name/],
    ['w.ckpt', { '': w }, {}, /keeps the name/],
    ['w.npz', { 'a\0': w }, {}, /cannot hold the name/],
    ['w', { '\uD800': w }, {}, /Unicode/],
    ['w', { w }, { metadata: { epoch: 1 } }, /"epoch" must be a string/],
    ['w.npz', { w }, { metadata: {} }, /only safetensors/],
    ['w', { w }, { format: 'onnx' }, /format must be one of/],
  ])
    await expectRejection(saveWeights(`mem://refused/${name}`, tensors, options), 'INVALID_ARGUMENT', cause);
  w.dispose();
  await expectRejection(serializeWeights({ w }), 'FAILED_PRECONDITION', /"w".*disposed/);
});
