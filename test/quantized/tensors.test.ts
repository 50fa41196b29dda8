import * as gw from 'gradwire';
import { GraphFunction } from 'gradwire/graph';
import { loadModel, loadWeights, openWeights, saveModel, serializeWeights } from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stored } from '../graph/cases.js';
import { costOf, useEngine } from '../support/engine.js';
import { FORMATS, ggufFile, randomBlocks } from '../support/gguf.js';
import { remoteOf, serverWith } from '../support/server.js';
import { expectClose, expectRejection, expectThrow, noise } from '../support/values.js';

useEngine();

const FILE = new Uint8Array(readFileSync(new URL('blocks.gguf', import.meta.url)));

/** Adding zero makes the two zeros one, which a GPU need not tell apart. */
const valuesOf = async (x) => Array.from(await x.data(), (value) => value + 0);

test.each(FORMATS)('%s gives the floats that llama.cpp gives', async (format) => {
  const { [format]: packed, [`${format}.floats`]: floats } = await loadWeights(FILE);
  expect([packed.dtype, packed.shape, packed.quantization]).toEqual(['float32', [3, 512], format]);
  expect(await valuesOf(packed)).toEqual(await valuesOf(floats));
  expect(await valuesOf(packed.gather([2, 0, 2]))).toEqual(await valuesOf(floats.gather([2, 0, 2])));
});

test.each(['q4_0', 'q8_0'])('quantize rounds to %s as llama.cpp does', async (format) => {
  const { source, [`source.${format}`]: wanted } = await loadWeights(FILE);
  const packed = gw.quantize(source, format);
  expect(packed.quantization).toBe(format);
  expect(await valuesOf(packed)).toEqual(await valuesOf(wanted));
});

test('quantize refuses what blocks cannot hold', async () => {
  expectThrow(
    () => gw.quantize(gw.ones([2, 48]), 'q8_0'),
    'INVALID_ARGUMENT',
    /quantize: .*multiple of 32.*\[2, 48\]/,
  );
  expectThrow(() => gw.quantize(1, 'q8_0'), 'INVALID_ARGUMENT', /multiple of 32/);
  expectThrow(() => gw.quantize(gw.ones([32]), 'q2_k'), 'INVALID_ARGUMENT', /q2_k/);
  await expectRejection(gw.quantize(gw.fill([32], NaN), 'q4_0').data(), 'INVALID_ARGUMENT', /finite/);
  await expectRejection(gw.quantize(gw.fill([32], 1e9), 'q8_0').data(), 'INVALID_ARGUMENT', /float16/);
  expect(await gw.quantize(gw.zeros([0, 32]), 'q8_0').array()).toEqual([]);
});

const sample = () => {
  const packed = gw.quantize(noise([6, 64]).tensor, 'q8_0');
  return { packed, floats: packed.dequantize(), x: noise([2, 64], 97).tensor };
};

test('it counts its packed bytes, also as a variable that is not trained', () => {
  const { tensor } = noise([6, 64]);
  const before = gw.memory().numBytes;
  using packed = gw.tidy(() => tensor.quantize('q4_0'));
  expect(gw.memory().numBytes - before).toBe(12 * 18);
  expect(
    [packed.clone(), gw.variable(packed, false), gw.variable(packed), packed.neg()].map(
      (x) => x.quantization,
    ),
  ).toEqual(['q4_0', 'q4_0', undefined, undefined]);
});

test.each(
  Object.entries({
    arithmetic: (w, x) => w.slice(0, 2).mul(x).add(w.sum()),
    views: (w) =>
      w
        .transpose()
        .reshape([8, -1])
        .concat(w.reshape([8, -1])),
    'a cast': (w) => w.cast('float16').toFloat(),
    'a gather of columns': (w) => w.gather([63, 1], 1),
    'a product on the left': (w, x) => w.matMul(x, false, true),
    'a product of two': (w) => w.matMul(w, true, false),
    'a branch': (w, x) =>
      gw
        .cond(
          x.sum().greater(-99),
          () => w,
          () => w.neg(),
        )
        .matMul(x, false, true),
    'a loop': (w, x) =>
      gw.scan((h) => [h.matMul(w, false, true).tanh().matMul(w)], x, null, { length: 2 })[0],
    'a scan over it': (w, x) => gw.scan((h, row) => [h.add(row)], x, w)[0],
    'a recomputed function': (w, x) => gw.recompute(() => x.matMul(w, false, true).square())(),
  }),
)('%s takes it as its floats, with gradients and under jit', async (_, f) => {
  const { packed, floats, x } = sample();
  const run = (w) => {
    const { value, grads } = gw.valueAndGrads((...xs) =>
      f(...xs)
        .square()
        .sum(),
    )([w, x]);
    return [value, grads[0], gw.jvp((each) => f(each, x), [w], [floats]).tangent];
  };
  const wanted = run(floats);
  for (const got of [run(packed), gw.jit(run)(packed), gw.jit(() => run(packed))()])
    for (const [i, each] of got.entries()) await expectClose(each, await wanted[i].data());
});

test('the gradient of quantize passes straight through', async () => {
  const { x } = sample();
  await expectClose(
    gw.grad((y) => y.quantize('q4_0').square().sum())(x),
    await x.quantize('q4_0').mul(2).data(),
  );
});

test('a jitted function tells formats apart, and may return one', async () => {
  const { packed, floats } = sample();
  const same = gw.jit((w) => w);
  expect([packed, floats, floats.quantize('q4_0')].map((w) => same(w).quantization)).toEqual([
    'q8_0',
    undefined,
    'q4_0',
  ]);
  await expectClose(gw.jit((w) => w.quantize('q8_0'))(floats), await floats.data());
});

test('a packed variable takes blocks or floats, and is not trained', async () => {
  const { packed, floats, x } = sample();
  const w = gw.variable(packed, false);
  const product = gw.jit(() => x.matMul(w, false, true));
  for (const value of [packed, floats.neg().quantize('q4_0'), floats.mul(3)]) {
    w.assign(value);
    expect(w.quantization).toBe(value.quantization);
    await expectClose(product(), await x.matMul(value.dequantize(), false, true).data());
  }
  const other = Object.assign(gw.variable(packed, false), { trainable: true });
  expectThrow(
    () => nn.sgd({ learningRate: 1 }).minimize(() => other.sum(), [other]),
    'INVALID_ARGUMENT',
    /q8_0.*cannot be trained/,
  );
  expectThrow(() => other.assign(gw.ones([32]).quantize('q8_0')), 'INVALID_ARGUMENT', /\[6, 64\]/);
});

test('it is saved as its floats', async () => {
  const { packed, floats } = sample();
  for (const format of ['safetensors', 'npz']) {
    const { w } = await loadWeights(await serializeWeights({ w: packed }, { format }));
    expect(await valuesOf(w)).toEqual(await valuesOf(floats));
  }
});

test('it stays packed on another device', async () => {
  const { packed, floats } = sample();
  const moved = packed.to('cpu');
  expect(moved.quantization).toBe('q8_0');
  expect(await valuesOf(moved)).toEqual(await valuesOf(floats));
});

test('products and a gather make no float copy', async () => {
  const { w } = await loadWeights(ggufFile({ w: randomBlocks('q4_0', [2048, 1024]) }));
  const [row, rows] = [gw.ones([1, 1024]), gw.ones([16, 1024])];
  const work = () => [
    row.matMul(w, false, true),
    gw.grad((x) => x.matMul(w, false, true).square().sum())(rows),
    w.gather([5]),
  ];
  const { peakDeviceBytes } = await costOf(() => gw.read(work));
  expect(peakDeviceBytes).toBeLessThan(w.size);
});

test('a GGUF file lists its tensors and settings, and keeps halves if asked', async () => {
  using reader = await openWeights(FILE, { dtype: 'stored', filter: ['q4_k', 'half'] });
  expect(reader.entries).toEqual([
    { name: 'q4_k', dtype: 'float32', shape: [3, 512], quantization: 'q4_k' },
    { name: 'half', dtype: 'float16', shape: [2, 64] },
  ]);
  expect(reader.metadata['general.architecture']).toBe('none');
});

test('a GGUF file in parts opens from its folder or from any part', async () => {
  const part = (name, number) =>
    ggufFile({ [name]: randomBlocks('q8_0', [2, 32], number) }, { 'split.count': 2, 'split.no': number - 1 });
  const files = { 'm-00001-of-00002.gguf': part('a', 1), 'm-00002-of-00002.gguf': part('b', 2) };
  expect(Object.keys(await loadWeights(files))).toEqual(['a', 'b']);
  await expectRejection(
    loadWeights({ 'm-00001-of-00002.gguf': part('a', 1) }),
    'NOT_FOUND',
    /00002-of-00002/,
  );
});

const good = randomBlocks('q8_0', [8, 256]);

test.each([
  [
    'a type that is not supported',
    ggufFile({ a: good, b: randomBlocks('q2_k', [1, 256]) }),
    'UNIMPLEMENTED',
    /"b".*Q2_K/,
  ],
  [
    'a type of fewer bytes',
    ggufFile({ a: { ...good, type: 'q4_0' }, b: good }),
    'DATA_LOSS',
    /"a".*Q4_0.*1152 bytes.*2176/,
  ],
  ['a type of more bytes', ggufFile({ a: { ...good, type: 'f16' }, b: good }), 'DATA_LOSS', /"a".*F16/],
  [
    'a wrong type in the last tensor',
    ggufFile({ a: good, b: { ...good, type: 'q5_1' } }),
    'DATA_LOSS',
    /"b".*Q5_1/,
  ],
  [
    'rows that are no whole blocks',
    ggufFile({ a: { ...good, shape: [128, 16] } }),
    'DATA_LOSS',
    /whole blocks/,
  ],
  ...[5, 20, 60, 200, FILE.length - 40].map((end) => [
    `only ${end} bytes`,
    FILE.slice(0, end),
    'DATA_LOSS',
    /truncated/,
  ]),
])('a GGUF file with %s is refused, and leaves nothing', async (_, file, code, message) => {
  const before = gw.memory().numBytes;
  await expectRejection(loadWeights(file), code, message);
  expect(gw.memory().numBytes).toBeLessThanOrEqual(before);
});

test('it goes to a remote device and back packed, and is multiplied there', async () => {
  const { packed, floats, x } = sample();
  const { name } = await remoteOf(await serverWith());
  const far = packed.to(name);
  const product = (w) => gw.withDevice(name, () => x.matMul(w, false, true).add(w.gather([1, 0]).sum()));
  for (const f of [product, gw.jit(product)]) await expectClose(f(far), await product(floats).data());
  expect([far.quantization, far.to(x.device).quantization]).toEqual(['q8_0', 'q8_0']);
});

test('a function that uses it is stored as a graph, and exported as a model', async () => {
  const { packed, floats, x } = sample();
  const held = gw.variable(packed, false);
  const f = (y) => y.matMul(packed, false, true).matMul(held);
  const wanted = await x.matMul(floats, false, true).matMul(floats).data();
  await expectClose((await stored(GraphFunction.trace(f, x))).call(x)[0], wanted);
  await saveModel('mem://packed', f, [x]);
  using model = await loadModel('mem://packed');
  await expectClose(model.run({ input_0: x }).output_0, wanted);
});
