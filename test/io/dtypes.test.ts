// Weights and checkpoints in each dtype. interop/weights.test.ts takes them all to Python and back.

import * as gw from 'gradwire';
import * as io from 'gradwire/io';
import * as nn from 'gradwire/nn';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectRejection } from '../support/values.js';
import { arraysByName, bytesOf, npy, safetensors } from './support.js';

useEngine();

const STORED = { dtype: 'stored' };

/** Each dtype's name in safetensors, two values as a file holds them, and what they stand for. */
const SAMPLES = [
  ['bool', 'BOOL', Uint8Array.of(1, 0), [1, 0]],
  ['int8', 'I8', Int8Array.of(-128, 127)],
  ['int16', 'I16', Int16Array.of(-32768, 32767)],
  ['int32', 'I32', Int32Array.of(-(2 ** 31), 1)],
  ['int64', 'I64', BigInt64Array.of(-(2n ** 63n), 2n ** 53n + 1n)],
  ['uint8', 'U8', Uint8Array.of(0, 255)],
  ['uint16', 'U16', Uint16Array.of(0, 65535)],
  ['uint32', 'U32', Uint32Array.of(1, 2 ** 32 - 1)],
  ['uint64', 'U64', BigUint64Array.of(1n, 2n ** 64n - 1n)],
  ['float16', 'F16', Uint16Array.of(0x7bff, 0x8001), [65504, -(2 ** -24)]],
  ['bfloat16', 'BF16', Uint16Array.of(0x3f81, 0xff80), [1 + 2 ** -7, -Infinity]],
  ['float32', 'F32', Float32Array.of(0.1, -0)],
  ['float64', 'F64', Float64Array.of(0.1, 1e300)],
  ['complex64', 'C64', Float32Array.of(1, 2, 3, -4)],
];

function sampleFile() {
  let at = 0;
  const header = SAMPLES.map(([name, dtype, { byteLength }]) => [
    name,
    { dtype, shape: [2], data_offsets: [at, (at += byteLength)] },
  ]);
  return safetensors(Object.fromEntries(header), ...SAMPLES.map(([, , data]) => data));
}

async function expectSamples(tensors, without) {
  for (const [dtype, , data, values = [...data]] of SAMPLES.filter(([name]) => name !== without))
    expect([tensors[dtype].dtype, [...(await tensors[dtype].data())]]).toEqual([dtype, values]);
}

describe('weights', () => {
  test('keep their stored dtypes, in no more memory than the file has for them', async () => {
    const before = gw.memory().numBytes;
    const tensors = await io.loadWeights(sampleFile(), STORED);
    expect(gw.memory().numBytes - before).toBe(bytesOf(...SAMPLES.map(([, , data]) => data)).length);
    expect(tensors.float64.device).toBe('cpu');
    await expectSamples(tensors);
  });

  test('are listed as they would load', async () => {
    const listed = async (options) => {
      using reader = await io.openWeights(sampleFile(), { filter: /16|64/, ...options });
      return [reader.entries.map(({ dtype }) => dtype).join(' '), (await reader.read('float16')).dtype];
    };
    expect(await listed()).toEqual(['int32 int32 int32 int32 float32 float32 float32', 'float32']);
    expect(await listed(STORED)).toEqual([
      'int16 int64 uint16 uint64 float16 bfloat16 float64 complex64',
      'float16',
    ]);
    await expectRejection(listed({ dtype: 'float16' }), 'INVALID_ARGUMENT', /dtype.*stored/);
  });

  test('count towards maxBytes at their stored size', async () => {
    const options = { filter: ['float16'], maxBytes: 4 };
    await io.loadWeights(sampleFile(), { ...options, ...STORED });
    await expectRejection(io.loadWeights(sampleFile(), options), 'RESOURCE_EXHAUSTED', /8 bytes/);
  });

  test.each([['safetensors'], ['tensorflow'], ['npz', 'bfloat16']])(
    'are saved as %s in their own dtypes',
    async (format, without) => {
      const tensors = await io.loadWeights(sampleFile(), { filter: (name) => name !== without, ...STORED });
      await expectSamples(
        await io.loadWeights(await io.serializeWeights(tensors, { format }), STORED),
        without,
      );
    },
  );

  test.each(['npy', 'npz'])('in bfloat16 are refused by .%s, before anything is written', async (format) => {
    const path = `mem://refused.${format}`;
    await io.saveWeights(path, { w: gw.tensor([1]) });
    const saving = io.saveWeights(path, { w: gw.ones([2], 'bfloat16') });
    await expectRejection(saving, 'INVALID_ARGUMENT', /"w": NumPy has no bfloat16/);
    expect(Object.values(await arraysByName(await io.loadWeights(path)))).toEqual([[1]]);
  });

  test('may be complex, big-endian and in Fortran order', async () => {
    const columns = Buffer.from(Float32Array.of(1, -1, 3, -3, 2, -2, 4, -4).buffer).swap32();
    const file = npy("{'descr': '>c8', 'fortran_order': True, 'shape': (2, 2), }", columns);
    expect([...(await (await io.loadWeights(file, STORED)).arr_0.data())]).toEqual([
      1, -1, 2, -2, 3, -3, 4, -4,
    ]);
    await expectRejection(io.loadWeights(file), 'UNIMPLEMENTED', /complex.*dtype: 'stored'/);
  });

  test('of TensorFlow.js stay float16, but are restored from a scale and an offset', async () => {
    const weights = [
      { name: 'half', dtype: 'float32', shape: [2], quantization: { dtype: 'float16' } },
      { name: 'scaled', dtype: 'float32', shape: [2], quantization: { dtype: 'uint8', scale: 0.5, min: -1 } },
      { name: 'complex', dtype: 'complex64', shape: [1] },
    ];
    const files = {
      'weights_manifest.json': bytesOf(JSON.stringify([{ paths: ['shard'], weights }])),
      shard: bytesOf(Uint16Array.of(0x3c00, 0xc000), Uint8Array.of(0, 5), Float32Array.of(1, 2)),
    };
    const tensors = await io.loadWeights(files, STORED);
    expect(Object.values(tensors).map(({ dtype }) => dtype)).toEqual(['float16', 'float32', 'complex64']);
    expect(await arraysByName(tensors)).toEqual({ half: [1, -2], scaled: [-1, 1.5], complex: [1, 2] });
  });

  test("go into a module's variables with all their digits", async () => {
    class Holder extends nn.Module {
      int64 = gw.variable(gw.zeros([2], 'int64'), false);
      float64 = gw.variable(gw.zeros([2], 'float64'));
      uint32 = gw.variable(gw.zeros([2], 'float64'));
      float16 = gw.variable([0, 0]);
    }
    const holder = new Holder();
    holder.assign(await io.loadWeights(sampleFile(), STORED), { partial: true });
    expect(await arraysByName(holder.parameters())).toEqual({
      int64: [-(2n ** 63n), 2n ** 53n + 1n],
      float64: [0.1, 1e300],
      uint32: [1, 2 ** 32 - 1],
      float16: [65504, -(2 ** -24)],
    });
  });
});

describe('a checkpoint', () => {
  /** A step moves the halves by less than their last digit, so only their master values show that it was taken. */
  function newRun(optimizer = nn.adam({ learningRate: 1e-4 }), wrap = (f) => f) {
    const dtypes = ['float16', 'bfloat16', 'float32', 'float64'];
    const trained = Object.fromEntries(
      dtypes.map((dtype) => [dtype, gw.variable([1, 0.125], true, dtype, dtype)]),
    );
    const loss = () => gw.addN(Object.values(trained).map((w) => w.cast('float64').square().sum()));
    const step = wrap(() => optimizer.minimize(loss, trained));
    const train = (count) => Promise.all(Array.from({ length: count }, () => step().item()));
    return { state: { variables: trained, optimizer }, train };
  }

  test('holds variables of every dtype', async () => {
    const tensors = Object.entries(await io.loadWeights(sampleFile(), STORED));
    const [saved, restored] = [(x) => x, gw.zerosLike].map((first) =>
      Object.fromEntries(tensors.map(([name, x]) => [name, gw.variable(first(x))])),
    );
    await io.saveCheckpoint('mem://dtypes', { variables: saved });
    await io.restoreCheckpoint('mem://dtypes', { variables: restored });
    await expectSamples(restored);
    await expectSamples(await io.loadWeights('mem://dtypes', STORED));
    await expectRejection(
      io.restoreCheckpoint('mem://dtypes', { variables: { ...restored, float16: gw.variable([0, 0]) } }),
      'INVALID_ARGUMENT',
      /"float16" is float32 \[2\], but was saved as float16/,
    );
  });

  test.each([
    ['jitted Adam', () => nn.adam({ learningRate: 1e-4 }), gw.jit],
    ['SGD, which has no slots', () => nn.sgd({ learningRate: 1e-4 }), undefined],
  ])('with %s resumes bit for bit', async (_, optimizer, wrap) => {
    const first = newRun(optimizer(), wrap);
    await first.train(2);
    await io.saveCheckpoint('mem://masters', first.state);
    const unbroken = await first.train(6);
    for (const run of [newRun(optimizer(), wrap), first]) {
      await io.restoreCheckpoint('mem://masters', run.state);
      expect(await run.train(6)).toEqual(unbroken);
    }
  });

  test('from before the first step clears the master values', async () => {
    const { state, train } = newRun();
    await io.saveCheckpoint('mem://fresh', state);
    const losses = await train(4);
    await io.restoreCheckpoint('mem://fresh', state);
    expect(await train(4)).toEqual(losses);
  });

  test('of version 2 opens whole', async () => {
    const { state, train } = newRun();
    const path = join(import.meta.dirname, 'checkpoint-version-2.safetensors');
    expect((await io.restoreCheckpoint(path, state)).step).toBe(2);
    await train(1);
    // Adam moves by its rate while the gradient barely changes. The third step of 1e-4 is the first that float16 shows.
    const { float16, float64 } = await arraysByName(state.variables);
    expect(float16[0]).toBe(1 - 2 ** -11);
    expect(float64[0]).toBeCloseTo(1 - 3e-4, 8);
  });
});
