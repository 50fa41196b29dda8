import * as gw from 'gradwire';
import * as io from 'gradwire/io';
import { loadWeights, openWeights } from 'gradwire/io';
import { File } from 'node:buffer';
import { cpSync, writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { useEngine, withFreshEngine } from '../support/engine.js';
import { expectRejection } from '../support/values.js';
import { checkSamples, checkWeights } from './checks.mjs';
import {
  arraysByName,
  bytesOf,
  expected,
  npy,
  safetensors,
  sample,
  samples,
  SAMPLES,
  scratchFolder,
} from './support.js';

useEngine();

const loaded = async (...args) => arraysByName(await loadWeights(...args));
const filesOf = (named) => Object.entries(named).map(([name, bytes]) => new File([bytes], name));
const one = (dtype, data, shape = [data.length]) =>
  safetensors({ w: { dtype, shape, data_offsets: [0, data.byteLength] } }, data);

test('every sample loads, or is refused, as expected.json says', () => checkSamples(io, SAMPLES, expected));

describe('sources', () => {
  test('the content tells the format, whatever the name', async () => {
    for (const name of ['mixed.safetensors', 'stored.npz', 'compressed.npz']) {
      const bytes = sample(name);
      const offset = bytesOf('x', bytes).subarray(1);
      for (const source of [
        bytes,
        bytes.buffer,
        offset,
        new Blob([bytes]),
        new File([bytes], 'w.json'),
        [new File([bytes], 'w')],
      ])
        await checkWeights(await loadWeights(source), expected.weights[name]);
    }
  });

  test('a lone .npy takes the stem of its name, or arr_0', async () => {
    const bytes = sample('single.npy');
    expect(Object.keys(await loadWeights(new File([bytes], 'my.table.npy')))).toEqual(['my.table']);
    expect(Object.keys(await loadWeights(bytes))).toEqual(['arr_0']);
  });

  test('picked files come in any order, among others', async () => {
    const clutter = {
      'config.json': bytesOf('{}'),
      '._sharded.index': bytesOf('x'),
      'README.md': bytesOf('#'),
    };
    await checkWeights(
      await loadWeights(filesOf({ ...clutter, ...samples('sharded') }).reverse()),
      expected.weights['sharded.index'],
    );
    for (const start of ['model', 'model-'])
      await checkWeights(
        await loadWeights(filesOf({ ...clutter, ...samples(start) })),
        expected.weights['model.safetensors.index.json'],
      );
  });

  test('a choice among several is left to the user', async () => {
    await expectRejection(
      loadWeights({ ...samples('sharded'), ...samples('sliced') }),
      'INVALID_ARGUMENT',
      /"sharded.index", "sliced.index"/,
    );
    await expectRejection(
      loadWeights({ 'a.npz': sample('stored.npz'), 'b.npz': sample('stored.npz') }),
      'INVALID_ARGUMENT',
      /b.npz: a.npz has the tensor/,
    );
    await expectRejection(loadWeights(scratchFolder()), 'NOT_FOUND', /no weights in the empty folder/);
  });

  test('a checkpoint goes by its prefix, any of its files, or its folder', async () => {
    const folder = scratchFolder();
    for (const name of Object.keys(samples('sliced')))
      cpSync(`${SAMPLES}/${name}`, `${folder}/${name.replace('sliced', 'é-2')}`);
    for (const name of ['/é-2', '/é-2.index', '/é-2.data-00000-of-00001', '', '/'])
      await checkWeights(await loadWeights(folder + name), expected.weights['sliced.index']);
    cpSync(`${SAMPLES}/objects.index`, `${folder}/é-1.index`);
    writeFileSync(
      `${folder}/checkpoint`,
      'model_checkpoint_path: "C:\\\\runs\\\\\\303\\251-2"\r\nall_model_checkpoint_paths: "é-1"\r\n',
    );
    await checkWeights(await loadWeights(folder), expected.weights['sliced.index']);
  });

  test("a SavedModel's folder gives its variables, without the object graph", async () => {
    const names = Object.keys(await loadWeights(`${SAMPLES}/cnn`));
    expect(names.length).toBeGreaterThan(5);
    expect(names.filter((name) => !name.endsWith('VARIABLE_VALUE'))).toEqual([]);
  });

  test.each([[undefined], [42], [[]], [{ w: 'text' }], ['']])('%j is no source', (source) =>
    expectRejection(loadWeights(source), 'INVALID_ARGUMENT', /^loadWeights: (expected a URI|no files)/),
  );
});

describe('values', () => {
  test.each([
    ['I8', Int8Array.of(-128, 127), [-128, 127]],
    ['I16', Int16Array.of(-32768, 1), [-32768, 1]],
    ['U16', Uint16Array.of(65535, 0), [65535, 0]],
    ['U32', Uint32Array.of(2 ** 31 - 1, 0), [2 ** 31 - 1, 0]],
    ['U64', BigUint64Array.of(5n, 0n), [5, 0]],
    ['I64', BigInt64Array.of(-(2n ** 31n), -1n), [-(2 ** 31), -1]],
    ['BOOL', Uint8Array.of(0, 2), [0, 1]],
    ['F64', Float64Array.of(-Infinity, NaN, 1e-300), [-Infinity, NaN, 0]],
    ['F16', Uint16Array.of(0x7c00, 0x7e00, 0x8000, 1, 0x7bff), [Infinity, NaN, -0, 2 ** -24, 65504]],
    ['BF16', Uint16Array.of(0x3f80, 0xff80), [1, -Infinity]],
    ['F8_E4M3', Uint8Array.of(0x7e, 0x7f, 1, 0xb8), [448, NaN, 2 ** -9, -1]],
    ['F8_E5M2', Uint8Array.of(0x7b, 0x7c), [57344, Infinity]],
  ])('%s converts', async (dtype, data, values) => {
    expect(await loaded(one(dtype, data))).toEqual({ w: values });
  });

  test.each([
    ['U32', Uint32Array.of(2 ** 31), '2147483648'],
    ['I64', BigInt64Array.of(2n ** 31n), '2147483648'],
    ['I64', BigInt64Array.of(-(2n ** 31n) - 1n), '-2147483649'],
    ['U64', BigUint64Array.of(2n ** 64n - 1n), '18446744073709551615'],
    ['F64', Float64Array.of(1e39), '1e\\+39'],
  ])('a value of %s that does not fit is an error', (dtype, data, value) =>
    expectRejection(
      loadWeights(one(dtype, data)),
      'OUT_OF_RANGE',
      new RegExp(`"w": the value ${value} does not fit`),
    ),
  );

  test('a column-major, big-endian array of many chunks', async () => {
    const [rows, columns] = [701, 503];
    const data = Buffer.from(
      Float64Array.from({ length: rows * columns }, (_, i) => (i % rows) * columns + Math.floor(i / rows))
        .buffer,
    ).swap64();
    const { arr_0 } = await loadWeights(
      npy(`{"shape": (${rows}L, ${columns}L), "fortran_order": True, "descr": ">f8"}\n`, data),
    );
    expect(arr_0.shape).toEqual([rows, columns]);
    expect((await arr_0.data()).findIndex((value, i) => value !== i)).toBe(-1);
  });

  test('__proto__ is an ordinary name, and a header may be padded with zeros', async () => {
    const header = '{"__proto__":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"__metadata__":null}\0\0';
    const tensors = await loadWeights(safetensors(header, Uint8Array.of(7)));
    expect(Object.getPrototypeOf(tensors)).toBe(Object.prototype);
    expect(await Object.getOwnPropertyDescriptor(tensors, '__proto__').value.array()).toEqual([7]);
  });

  test.each([' ', '\t\r\n', ' '.repeat(2000)])(
    'a header may start with white space, case %#',
    async (space) => {
      const header = space + JSON.stringify({ w: { dtype: 'F32', shape: [1], data_offsets: [0, 4] } });
      const file = safetensors(header, Float32Array.of(3));
      expect(await loaded(file)).toEqual({ w: [3] });
    },
  );

  test.each([60, 123, 0x0280, 0x4b50])(
    'a header of %i bytes, whose length looks like another format',
    async (length) => {
      const header = '{"w":{"dtype":"U8","shape":[],"data_offsets":[0,1]}}'.padEnd(length);
      expect(await loaded(safetensors(header, Uint8Array.of(3)))).toEqual({ w: 3 });
    },
  );
});

describe('TensorFlow.js manifests', () => {
  const data = bytesOf(
    Uint8Array.of(1, 0, 1),
    Float32Array.of(1.5, -2),
    Uint32Array.of(2),
    'hi',
    Uint32Array.of(0),
    Uint8Array.of(0, 255),
    Uint16Array.of(3),
    Uint16Array.of(0x3e00),
  );
  const weights = [
    { name: 'mask', dtype: 'bool', shape: [3] },
    { name: 'plain', dtype: 'float32', shape: [2] },
    { name: 'words', dtype: 'string', shape: [2] },
    { name: 'bytes', dtype: 'float32', shape: [2], quantization: { dtype: 'uint8', scale: 0.5, min: -1 } },
    { name: 'whole', dtype: 'int32', shape: [], quantization: { dtype: 'uint16', scale: 0.9, min: 10 } },
    { name: 'half', dtype: 'float32', shape: [1], quantization: { dtype: 'float16' } },
  ];
  const values = { mask: [1, 0, 1], plain: [1.5, -2], bytes: [-1, 126.5], whole: 13, half: [1.5] };
  const manifest = (paths) => bytesOf(JSON.stringify({ weightsManifest: [{ paths, weights }] }));
  const model = {
    'model.json': manifest(['./a', 'b', 'c']),
    a: data.slice(0, 9),
    b: data.slice(9, 18),
    c: data.slice(18),
  };

  test('tensors span shards, follow strings and are dequantised', async () => {
    expect(await loaded(model)).toEqual(values);
    const bare = bytesOf(
      '\uFEFF',
      JSON.stringify([{ paths: ['sub\\all.bin'], weights }], null, 2).replaceAll('\n', '\r\n'),
    );
    expect(await loaded({ 'm/weights.json': bare, 'm/sub/all.bin': data })).toEqual(values);
  });

  test('a shard that is missing, short or long is named', async () => {
    const { c, ...rest } = model;
    await expectRejection(loadWeights(rest), 'NOT_FOUND', /^loadWeights: c: /);
    await expectRejection(
      loadWeights({ ...rest, c: c.slice(1) }),
      'DATA_LOSS',
      /c or another shard.*truncated/,
    );
    await expectRejection(loadWeights({ ...rest, c: bytesOf(c, 'x') }), 'DATA_LOSS', /1 bytes more/);
    await expectRejection(
      loadWeights({ ...rest, c: sample('pointer.safetensors') }),
      'INVALID_ARGUMENT',
      /c: .*LFS/,
    );
  });

  test.each([
    '../secret',
    'a/../../secret',
    '/secret',
    '..\\secret',
    'file:///secret',
    'C:\\secret',
    '',
    '.',
  ])('the name %j leads nowhere', async (path) => {
    const index = bytesOf(JSON.stringify({ weight_map: { w: path } }));
    for (const json of [manifest([path]), index]) {
      const folder = scratchFolder();
      writeFileSync(`${folder}/model.json`, json);
      await expectRejection(loadWeights(folder), 'INVALID_ARGUMENT', /model.json: the name .* leads outside/);
    }
  });
});

describe('refusals', () => {
  const entry = (data_offsets, shape = [1]) => ({ dtype: 'U8', shape, data_offsets });
  const zipWith = (name) =>
    bytesOf(
      Buffer.from(
        Buffer.from(sample('stored.npz')).toString('latin1').replaceAll('labels.npy', name),
        'latin1',
      ),
    );
  test.each([
    ['nothing', bytesOf(''), 'DATA_LOSS', /empty/],
    [
      'a pickle',
      Uint8Array.of(0x80, 2, 0x8a, 10, 0x6c, 0xfc, 0x9c, 0x46, 0xf9, 0x20),
      'UNIMPLEMENTED',
      /pickle/,
    ],
    ["PyTorch's zip", zipWith('a/data.pkl'), 'UNIMPLEMENTED', /pickle/],
    ["Keras's zip", zipWith('weights.h5'), 'UNIMPLEMENTED', /Keras/],
    ['another zip', zipWith('readme.txt'), 'INVALID_ARGUMENT', /readme.txt/],
    ['a cut zip', sample('stored.npz').slice(0, 700), 'DATA_LOSS', /truncated/],
    ['an XML error', bytesOf('<?xml version="1.0"?><Error>NoSuchKey</Error>'), 'INVALID_ARGUMENT', /XML/],
    ['other JSON', bytesOf('{"error": "not found"}'), 'INVALID_ARGUMENT', /JSON, but neither/],
    ['plain text', bytesOf('Entry not found'), 'INVALID_ARGUMENT', /not safetensors/],
    ['a header past the end', bytesOf(BigUint64Array.of(2n ** 50n), '{}'), 'DATA_LOSS', /truncated/],
    ['a shape past its bytes', safetensors({ w: entry([0, 1], [2 ** 40]) }, 'x'), 'DATA_LOSS', /"w".*takes/],
    ['a negative size', safetensors({ w: entry([0, 1], [-1, -1]) }, 'x'), 'DATA_LOSS', /"w".*shape/],
    ['an overlap', safetensors({ a: entry([0, 1]), b: entry([0, 1]) }, 'x'), 'DATA_LOSS', /overlaps/],
    ['a hole', safetensors({ a: entry([1, 2]) }, 'xx'), 'DATA_LOSS', /hole/],
    ['trailing bytes', safetensors({ a: entry([0, 1]) }, 'xx'), 'DATA_LOSS', /1 trailing/],
    ['rank 9', safetensors({ a: entry([0, 1], Array(9).fill(1)) }, 'x'), 'INVALID_ARGUMENT', /"a": rank 9/],
    ['complex numbers', one('C64', Float32Array.of(1, 2), [1]), 'UNIMPLEMENTED', /"w".*C64/],
    [
      'strings',
      npy("{'descr': '<U2', 'fortran_order': False, 'shape': (), }\n", 'abcdefgh'),
      'UNIMPLEMENTED',
      /<U2.*strings/,
    ],
    [
      'bfloat16 in .npy',
      npy("{'descr': '<V2', 'fortran_order': False, 'shape': (), }\n", 'ab'),
      'UNIMPLEMENTED',
      /bfloat16/,
    ],
    [
      'records',
      npy("{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (), }\n", 'abcd'),
      'UNIMPLEMENTED',
      /records/,
    ],
  ])('%s', async (_, bytes, code, cause) => {
    await expectRejection(
      loadWeights(new File([bytes], 'given.dat')),
      code,
      new RegExp(`^loadWeights: given.dat.*${cause.source}`),
    );
  });

  test('a missing or short file of a set is named', async () => {
    const { 'sharded.data-00001-of-00002': second, ...rest } = samples('sharded');
    await expectRejection(loadWeights(rest), 'NOT_FOUND', /sharded.data-00001-of-00002/);
    await expectRejection(
      loadWeights({ ...rest, 'sharded.data-00001-of-00002': second.slice(1) }),
      'OUT_OF_RANGE',
      /00001-of-00002: it is truncated/,
    );
    await expectRejection(loadWeights(samples('model.safetensors')), 'NOT_FOUND', /model-0000.-of-00002/);
    await expectRejection(loadWeights(`${SAMPLES}/absent`), 'NOT_FOUND', /absent/);
  });

  test('sizes are held to maxBytes, and an archive to a smaller default', async () => {
    await expectRejection(
      loadWeights(sample('mixed.safetensors'), { maxBytes: 50 }),
      'RESOURCE_EXHAUSTED',
      /limit of 50/,
    );
    const bomb = Buffer.from(sample('compressed.npz'));
    bomb.writeUInt32LE(2 ** 31, bomb.indexOf('PK\x01\x02', 0, 'latin1') + 24);
    await expectRejection(
      loadWeights(bomb),
      'RESOURCE_EXHAUSTED',
      /unpacks to \d+ bytes, past the limit of 1073741824/,
    );
  });

  test('a failed load leaves no tensor', async () => {
    const { numTensors } = gw.memory();
    const header = { a: entry([0, 2], [2]), b: { dtype: 'U32', shape: [1], data_offsets: [2, 6] } };
    await expectRejection(loadWeights(safetensors(header, 'xx', Int32Array.of(-1))), 'OUT_OF_RANGE', /"b"/);
    expect(gw.memory().numTensors).toBeLessThanOrEqual(numTensors);
  });

  test('weights that the device has no room for fail the load', () =>
    withFreshEngine({ memoryBudget: 2 ** 22 }, async () => {
      await expectRejection(
        loadWeights(one('U8', new Uint8Array(2 ** 21))),
        'RESOURCE_EXHAUSTED',
        /^loadWeights: /,
      );
      expect(gw.memory().numTensors).toBe(0);
    }));
});

describe('choosing tensors', () => {
  test('a filter is a test, a pattern or a list', async () => {
    const names = async (filter) =>
      Object.keys(await loadWeights(sample('mixed.safetensors'), { filter })).sort();
    for (const filter of [(name) => name.endsWith('16'), /16$/g, ['f16', 'bf16']])
      expect(await names(filter)).toEqual(['bf16', 'f16']);
    await expectRejection(names(['f16', 'f17']), 'NOT_FOUND', /no tensor "f17"/);
    await expectRejection(names('f16'), 'INVALID_ARGUMENT', /filter must be/);
  });

  test('what a filter leaves out may be missing or unsupported', async () => {
    const { 'model-00002-of-00002.safetensors': _second, ...rest } = samples('model');
    expect(Object.keys(await loadWeights(rest, { filter: ['a'] }))).toEqual(['a']);
    expect(await loadWeights(`${SAMPLES}/objects.npy`, { filter: /other/ })).toEqual({});
  });

  test.each(Object.keys(expected.weights))('the lazy reader lists and reads %s', async (file) => {
    const reader = await openWeights(`${SAMPLES}/${file}`);
    const wanted = expected.weights[file];
    expect(Object.fromEntries(reader.entries.map(({ name, ...spec }) => [name, spec]))).toEqual(
      Object.fromEntries(Object.entries(wanted).map(([name, { dtype, shape }]) => [name, { dtype, shape }])),
    );
    const reads = reader.entries.map(async ({ name }) => [name, await reader.read(name)]);
    await checkWeights(Object.fromEntries(await Promise.all(reads)), wanted);
    await expectRejection(reader.read('absent'), 'NOT_FOUND', /no tensor "absent"/);
    await reader.close();
    await expectRejection(reader.read(reader.entries[0].name), 'FAILED_PRECONDITION', /closed/);
  });
});
