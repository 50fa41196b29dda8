import fc from 'fast-check';
import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { expect, test } from 'vitest';
import { useEngine } from '../../support/engine.js';
import { expectRejection, range } from '../../support/values.js';
import { readPack } from '../models/pack.js';
import { mutated, mutation } from '../mutating.js';
import { serve } from '../support.js';
import { BOOL, external, file, graph, model, node, stored, STRING, value, wholes } from './graphs.js';

useEngine();

const x = value('x', [2]);
const withWeight = (weight, more = {}) => ({
  'm.onnx': model([x], ['y = Add(x, w)'], ['y'], [weight]),
  ...more,
});
const own = (name, nodes) => ({
  name,
  domain: 'own',
  input: ['v'],
  output: ['w'],
  node: nodes.map((each) => node(each)),
});
const calling = (functions) => file(graph([x], ['y = own.F0(x)'], ['y']), { functions });
const nested = (depth) =>
  depth === 0
    ? graph([], [], ['x'])
    : graph([], [node('y = If(c)', { then_branch: nested(depth - 1), else_branch: nested(0) })], ['y']);

// prettier-ignore
test.each([
  ['unknown ops', model([x], ['a = Foo(x)', 'b = ai.onnx.ml.Scaler(a)', 'y = Foo(b)'], ['y']), 'UNIMPLEMENTED', /support: Foo, ai\.onnx\.ml\.Scaler$/],
  ['an unknown attribute', model([x], [node('y = Add(x, x)', { broadcast: 1 })], ['y']), 'UNIMPLEMENTED', /Add with the attribute broadcast/],
  ['an attribute of another type', model([x], [node('y = Elu(x)', { alpha: 'one' })], ['y']), 'INVALID_ARGUMENT', /alpha/],
  ['strings', model([value('x', [2], STRING)], [node('y = Cast(x)', { to: 17 })], ['y']), 'UNIMPLEMENTED', /Cast of dtype float8e4m3fn, an input of dtype string/],
  ['a future opset', file(graph([x], [], ['x']), { opsetImport: [{ version: 99n }] }), 'UNIMPLEMENTED', /opset 99/],
  ['a missing input', model([x], ['y = Add(x, z)'], ['y']), 'DATA_LOSS', /nothing gives the value "z"/],
  ['a value that is given twice', model([x], ['y = Neg(x)', 'y = Abs(x)'], ['y']), 'DATA_LOSS', /"y" is given twice/],
  ['a cycle', model([x], ['a = Neg(y)', 'y = Neg(a)'], ['y']), 'DATA_LOSS', /cycle/],
  ['a function that calls itself', calling([own('F0', ['w = own.F0(v)'])]), 'DATA_LOSS', /nest more than 50/],
  ['functions that double', calling(range(41).map((i) => own(`F${i}`, i < 40 ? [`a = own.F${i + 1}(v)`, `w = own.F${i + 1}(a)`] : ['w = Neg(v)']))), 'RESOURCE_EXHAUSTED', /too large/],
  ['deep branches', file({ ...nested(60), input: [x, value('c', [], BOOL)] }), 'DATA_LOSS', /nest|recursion/],
  ['too few bytes', withWeight(stored('w', [3], new Float32Array(2))), 'DATA_LOSS', /"w": float32 \[3\] takes 12 bytes, but it has 8/],
  ['a huge shape', withWeight(stored('w', [2 ** 29], new Float32Array(0))), 'DATA_LOSS', /takes 536870912 values, but it has 0/],
  ['a negative size', withWeight(stored('w', [-2, -1], new Float32Array(2))), 'DATA_LOSS', /shape/],
  ...['../w.bin', '/etc/hosts', 'a\\..\\..\\w.bin', 'file:///w.bin'].map((location) => [`the location ${location}`, withWeight(external('w', [2], { location })), 'INVALID_ARGUMENT', /leads outside the folder/]),
  ['missing external data', withWeight(external('w', [2], { location: 'w.bin' })), 'NOT_FOUND', /w\.bin/],
  ['short external data', withWeight(external('w', [2], { location: 'w.bin', offset: 4 }), { 'w.bin': new Uint8Array(8) }), 'DATA_LOSS', /w\.bin: it is truncated/],
])('%s is refused, and leaves nothing allocated', async (_, source, code, message) => {
  const before = gw.memory().numTensors;
  await expectRejection(loadModel(source), code, message);
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
});

test('an unknown op is reported before the weights have been fetched', async () => {
  const size = 2 ** 23;
  const { origin } = await serve({
    'm.onnx': model([x], ['y = Foo(x, w)'], ['y'], [stored('w', [size], new Float32Array(size))]),
  });
  let done = 0;
  await expectRejection(
    loadModel(`${origin}/m.onnx`, { onProgress: (progress) => (done = progress.done) }),
    'UNIMPLEMENTED',
    /Foo$/,
  );
  expect(done).toBeLessThan(size);
});

const body = graph(
  [value('i', [], 7), value('go', [], BOOL), value('v')],
  ['more = Identity(go)', 'next = Mul(v, w)'],
  ['more', 'next', 'next'],
);
const nodes = [
  node('a, all = Loop(turns, , x)', { body }),
  'b = own.F0(a)',
  'c = Reshape(b, shape)',
  node('y = Conv(c, filter)', { pads: [1, 0] }),
];
const weights = [
  stored('w', [2], Float32Array.of(1, 2)),
  stored('filter', [1, 1, 2], Float32Array.of(3, 4)),
  wholes('turns', 2),
  wholes('shape', 1, 1, -1),
];
const [keras, web] = ['keras', 'web'].map((name) => readPack(`${import.meta.dirname}/../keras/${name}.gz`));

test.each([
  [
    'm.onnx',
    { 'm.onnx': file(graph([x], nodes, ['y', 'all'], weights), { functions: [own('F0', ['w = Relu(v)'])] }) },
  ],
  ['model.keras', keras.sequential.files],
  ['model.json', web['shared and nested'].files],
])('a damaged %s gives a clear error, or a model that runs or gives one', (name, files) =>
  fc.assert(
    fc.asyncProperty(fc.array(mutation, { maxLength: 2 }), async (changes) => {
      const before = gw.memory().numTensors;
      try {
        using net = await loadModel({
          ...files,
          [name]: changes.reduce(
            (bytes, change) => (bytes.length > 0 ? mutated(bytes, change) : bytes),
            files[name],
          ),
        });
        const inputFor = ([key, { shape, dtype }]) => [key, gw.ones((shape ?? [2]).map(Math.abs), dtype)];
        await gw.read(() => net.run(Object.fromEntries(Object.entries(net.inputs).map(inputFor))));
      } catch (error) {
        if (changes.length === 0 || !(error instanceof gw.GradwireError) || error.code === 'INTERNAL')
          throw error;
      }
      expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
    }),
    { numRuns: Number(process.env.GRADWIRE_RUNS || 200) },
  ),
);
