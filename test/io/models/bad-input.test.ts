import { join } from 'node:path';
import fc from 'fast-check';
import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { onCpu, useEngine } from '../../support/engine.js';
import { expectClose, expectRejection, expectThrow, range } from '../../support/values.js';
import { call, constant, func, graphDef, node, placeholder, STRING } from './graphs.js';
import { readPack, tensorOf } from './pack.js';

useEngine();

let before;
beforeEach(() => void (before = gw.memory().numTensors));
afterEach(() => expect(gw.memory().numTensors).toBeLessThanOrEqual(before));

const cases = readPack(join(import.meta.dirname, 'fixtures.gz'));
const [saved, frozen, web] = ['', ', frozen', ', web'].map((kind) => cases[`a classifier${kind}`].files);
const bytesOf = (text) => Uint8Array.from(text, (character) => character.charCodeAt(0));
const json = (value) => bytesOf(JSON.stringify(value));
const webJson = () => JSON.parse(new TextDecoder().decode(web['model.json']));
const without = (files, name) => Object.fromEntries(Object.entries(files).filter(([path]) => path !== name));

const DATA = 'variables/variables.data-00000-of-00001';
const x = placeholder('x');
const doubling = range(40).map((i) =>
  func(`f${i}`, [call('a', `f${i + 1}`, ['x']), call('b', `f${i + 1}`, ['a:output:0'])], 'b:output:0'),
);
const used = (source) => graphDef([x, source, node('y', 'Add', ['x', source.name])]);

test.each([
  [
    'an empty layers model',
    { 'model.json': json({ modelTopology: { class_name: 'Sequential' } }) },
    'DATA_LOSS',
    /model\.json: .*has no layers/,
  ],
  ['HDF5', { 'm.h5': bytesOf('\x89HDF\r\n\x1a\n\0\0') }, 'UNIMPLEMENTED', /m\.h5: .*Keras.*model\.export/],
  [
    'a cut .keras',
    { 'm.keras': bytesOf(`PK\x03\x04${'\0'.repeat(26)}metadata.json`) },
    'DATA_LOSS',
    /m\.keras: .*truncated/,
  ],
  ['a text graph', { 'g.pbtxt': bytesOf('node {\n  name: "x"\n}') }, 'UNIMPLEMENTED', /text format/],
  ['TensorFlow Lite', bytesOf('\x1c\0\0\0TFL3\0\0'), 'UNIMPLEMENTED', /TensorFlow Lite/],
  ['a cut ONNX model', bytesOf('\x08\x08\x12\x07pytorch'), 'DATA_LOSS', /truncated/],
  ['weights', join(import.meta.dirname, '../samples/mixed.safetensors'), 'INVALID_ARGUMENT', /loadWeights/],
  ['other JSON', json({ a: 1 }), 'INVALID_ARGUMENT', /not a TensorFlow\.js model/],
  ['an empty file', { 'm.pb': new Uint8Array(0) }, 'DATA_LOSS', /m\.pb: it is empty/],
  [
    'a cut SavedModel',
    { ...saved, 'saved_model.pb': saved['saved_model.pb'].slice(0, 9000) },
    'DATA_LOSS',
    /saved_model\.pb: .*truncated/,
  ],
  ['a cut GraphDef', { 'g.pb': frozen['frozen.pb'].slice(0, 1000) }, 'DATA_LOSS', /g\.pb: .*truncated/],
  [
    'a cut model.json',
    { ...web, 'model.json': web['model.json'].slice(0, 1000) },
    'DATA_LOSS',
    /model\.json: .*truncated/,
  ],
  ['a missing checkpoint', without(saved, DATA), 'NOT_FOUND', /variables\.data/],
  [
    'a changed weight',
    { ...saved, [DATA]: saved[DATA].map((byte, i) => (i > 900 ? byte ^ 1 : byte)) },
    'DATA_LOSS',
    /variables\.data.*checksum/,
  ],
  ['a missing shard', without(web, 'group1-shard2of2.bin'), 'NOT_FOUND', /shard2of2/],
  [
    'a missing weight',
    { ...web, 'model.json': json({ ...webJson(), weightsManifest: [] }) },
    'DATA_LOSS',
    /no weight/,
  ],
  [
    'a cycle',
    graphDef([node('a', 'Neg', ['b']), node('b', 'Neg', ['a']), node('y', 'Neg', ['a'])]),
    'DATA_LOSS',
    /model\.pb: .*cycle/,
  ],
  ['a missing node', graphDef([node('y', 'Neg', ['gone'])]), 'DATA_LOSS', /"gone"/],
  [
    'a missing output',
    graphDef([x, node('a', 'Neg', ['x']), node('y', 'Neg', ['a:7'])]),
    'DATA_LOSS',
    /no output 7/,
  ],
  ['a missing function', graphDef([x, call('y', 'f', ['x'])]), 'DATA_LOSS', /function "f"/],
  [
    'recursion',
    graphDef([x, call('y', 'f', ['x'])], [func('f', [call('a', 'f', ['x'])], 'a:output:0')]),
    'DATA_LOSS',
    /calls itself/,
  ],
  [
    'functions that double',
    graphDef([x, call('y', 'f0', ['x'])], [...doubling, func('f40', [node('a', 'Neg', ['x'])], 'a:y:0')]),
    'RESOURCE_EXHAUSTED',
    /too large/,
  ],
  [
    'a huge constant',
    used(constant('c', [2 ** 20, 2 ** 20], { floatVal: [1] })),
    'RESOURCE_EXHAUSTED',
    /"c"/,
  ],
  [
    'a constant that is mostly repeats',
    used(constant('c', [2 ** 29], { floatVal: [1, 2] })),
    'RESOURCE_EXHAUSTED',
    /"c".*repeat/,
  ],
  [
    'too few bytes',
    used(constant('c', [3], { tensorContent: new Uint8Array(8) })),
    'DATA_LOSS',
    /"c".*8 bytes/,
  ],
  ['an unfrozen graph', used(node('v', 'VariableV2')), 'DATA_LOSS', /"v".*Freeze/],
  [
    'a string input',
    graphDef([placeholder('s', [], STRING), node('y', 'DecodeJpeg', ['s'])]),
    'UNIMPLEMENTED',
    /DecodeJpeg, an input of dtype string/,
  ],
])('%s is refused', (_, source, code, message) => expectRejection(loadModel(source), code, message));

test('a constant of one value takes no memory, whatever its shape', async () => {
  using model = await loadModel(used(constant('c', [2 ** 29], { floatVal: [1] })));
  expect(gw.memory().numTensors).toBeLessThanOrEqual(before);
  expect(model.graph.output('c').shape).toEqual([2 ** 29]);
});

test('a chain of 20,000 nodes loads and runs', async () => {
  const chain = range(20_000).map((i) => node(`n${i + 1}`, 'Identity', [`n${i}`]));
  using model = await loadModel(graphDef([placeholder('n0'), ...chain.reverse()]));
  using y = model.predict([1, 2]);
  await expectClose(y, [1, 2]);
});

test('a loop that never ends is stopped', async () => {
  const truth = func(
    'always',
    [
      constant('t', [], { floatVal: [1] }),
      ...range(100).map((i) => node(`s${i}`, 'Snapshot', [i ? `s${i - 1}:output:0` : 't:output:0'])),
    ],
    's99:output:0',
  );
  const loop = node('y', 'While', ['x'], {
    cond: { func: { name: 'always' } },
    body: { func: { name: 'same' } },
  });
  using model = await loadModel(graphDef([x, loop], [truth, func('same', [], 'x')]));
  expectThrow(() => model.predict([1]), 'RESOURCE_EXHAUSTED', /unroll/);
});

test('__proto__ and its kin are ordinary names', async () => {
  const nodes = [
    placeholder('toString'),
    constant('constructor', [1], { floatVal: [3] }),
    node('__proto__', 'Mul', ['toString', 'constructor']),
  ];
  using model = await loadModel(graphDef(nodes));
  const [[name, y]] = Object.entries(model.run({ toString: [2] }));
  expect([name, await y.array(), Object.keys(model.variables)]).toEqual(['__proto__', [6], ['constructor']]);
  y.dispose();
  await expectRejection(
    loadModel(graphDef([x, node('y', 'constructor', ['x'])])),
    'UNIMPLEMENTED',
    /constructor/,
  );
});

test('a GraphDef whose first bytes read as JSON is still a GraphDef', async () => {
  const name = 'n'.repeat(34);
  const padded = range(100).map((count) =>
    graphDef([node(name, 'Neg', ['x'], { _note: { s: new Uint8Array(count) } }), x]),
  );
  const files = padded.find((each) => new TextDecoder().decode(each['model.pb']).startsWith('\n{\n"'));
  using model = await loadModel(files);
  expect(Object.keys(model.outputs)).toEqual([name]);
});

test('an abort during the load leaves nothing behind', async () => {
  const controller = new AbortController();
  const onProgress = () => controller.abort();
  await expectRejection(
    loadModel(saved, { signal: controller.signal, onProgress }),
    'CANCELLED',
    /cancelled/,
  );
});

// Each mutant that runs would compile shaders of its own, so WebGPU only loads them.
test.each([
  ['a classifier', 'saved_model.pb'],
  ['a classifier, frozen', 'frozen.pb'],
  ['a classifier, web', 'model.json'],
  ['an LSTM, frozen', 'frozen.pb'],
  ['TensorFlow 1, frozen', 'frozen.pb'],
])('%s with changed bytes runs or gives a GradwireError', async (name, path) => {
  const { files, runs } = cases[name];
  const place = fc.noBias(fc.nat(files[path].length - 1));
  const byte = fc.oneof(fc.nat(255), fc.nat(9), fc.integer({ min: 48, max: 57 }));
  const property = fc.asyncProperty(
    fc.array(fc.tuple(place, byte), { minLength: 1, maxLength: 3 }),
    async (changes) => {
      const bytes = files[path].slice();
      for (const [at, value] of changes) bytes[at] = value;
      let results;
      try {
        using model = await loadModel({ ...files, [path]: bytes });
        if (!onCpu) return;
        results = gw.tidy(() => model.predict(...runs[0].inputs.map(tensorOf)));
        await Promise.all(
          (results instanceof gw.Tensor ? [results] : Object.values(results)).map((y) => y.data()),
        );
      } catch (error) {
        expect(error).toBeInstanceOf(gw.GradwireError);
        expect(error.code, error.message).not.toBe('INTERNAL');
      } finally {
        gw.dispose(results);
      }
    },
  );
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.GRADWIRE_RUNS || 80) });
});
