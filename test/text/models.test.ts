// Each architecture against transformers and PEFT.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { loadAdapter } from 'gradwire/text';
import { describe, expect, test } from 'vitest';
import { useEngine } from '../support/engine.js';
import { expectClose } from '../support/values.js';
import {
  EXPECTED,
  folderOf,
  ggufOf,
  greedyIds,
  IDS,
  jsonOf,
  modelOf,
  safetensorsOf,
  someLogits,
} from './seeded.js';

useEngine();

const SOURCES = [
  ...Object.keys(EXPECTED).map((name) => [name, 'a folder', folderOf]),
  ...['llama', 'mistral', 'qwen3'].map((name) => [name, 'GGUF', ggufOf]),
];

describe.each(SOURCES)('%s from %s', (name, _, sourceOf) => {
  const { shapes, logits, greedy, factors, loss, gradients } = EXPECTED[name];

  test('has the weights, the logits and the greedy tokens of transformers', async () => {
    const model = await modelOf(sourceOf(name));
    const own = Object.entries(model.parameters()).map(([path, { shape }]) => [path, shape]);
    expect(Object.fromEntries(own)).toEqual(shapes);
    await expectClose(someLogits(model), logits, 2e-5);
    expect(await greedyIds(model, IDS, greedy.length)).toEqual(greedy);
  });

  test("has PEFT's loss and gradients with an adapter", async () => {
    const model = await modelOf(sourceOf(name));
    await loadAdapter(model, {
      'adapter_config.json': jsonOf({ peft_type: 'LORA', r: 2, lora_alpha: 6 }),
      'adapter_model.safetensors': await safetensorsOf(factors),
    });
    const [x, y] = [[IDS.slice(0, -1)], [IDS.map((id, i) => (i < 9 ? -100 : id)).slice(1)]];
    const trained = Object.entries(model.parameters()).filter(([, { trainable }]) => trainable);
    const tape = new gw.GradientTape();
    const value = tape.record(() => model.loss(x, y));
    const grads = tape.gradient(value, Object.fromEntries(trained));
    await expectClose(value, [loss]);
    await expectClose(nn.losses.crossEntropy(y, model.call(x)), [loss]);
    expect(trained.length).toBe(Object.keys(gradients).length);
    for (const [path, factor] of trained) {
      const wanted = gradients[`base_model.model.${path.replace('lora.', 'lora_')}.weight`];
      await expectClose(grads[path].flatten().stridedSlice([0], [factor.size], [37]), wanted, 1e-4);
    }
  });
});

test.each([
  ['float16', 5e-3],
  ['bfloat16', 5e-2],
])('%s weights stay so, and give float32 logits', async (dtype, tolerance) => {
  const model = await modelOf(folderOf('qwen3', {}, dtype), { cacheDtype: dtype });
  const { weight } = model.lm_head;
  expect([weight.dtype, someLogits(model).dtype]).toEqual([dtype, 'float32']);
  await expectClose(someLogits(model), EXPECTED.qwen3.logits, tolerance);
  expect(await greedyIds(model, IDS, 4)).toEqual(EXPECTED.qwen3.greedy.slice(0, 4));
});

test.each(['q8_0', 'q4_0'])('a model packed as %s computes what its rounded floats do', async (quantize) => {
  const [packed, floats] = [await modelOf(folderOf('qwen3'), { quantize }), await modelOf(folderOf('qwen3'))];
  for (const [path, weight] of Object.entries(floats.parameters())) {
    expect(packed.parameters()[path].quantization).toBe(weight.rank === 2 ? quantize : undefined);
    if (weight.rank === 2) weight.assign(weight.quantize(quantize).dequantize());
  }
  await expectClose(someLogits(packed), await someLogits(floats).data());
  expect(await greedyIds(packed, IDS, 8)).toEqual(await greedyIds(floats, IDS, 8));
});

test('each row of a batch is a sequence of its own', async () => {
  const model = await modelOf(folderOf('mistral'));
  const rows = [IDS, IDS.toReversed()];
  await expectClose(model.call(rows), await gw.concat(rows.map((row) => model.call([row]))).data());
});
