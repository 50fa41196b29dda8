import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { addLora, loadAdapter, saveAdapter } from 'gradwire/text';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratchFolder } from '../io/support.js';
import { useEngine } from '../support/engine.js';
import { expectClose, expectRejection, expectThrow, noise } from '../support/values.js';
import {
  END,
  EXPECTED,
  folderOf,
  ggufOf,
  IDS,
  jsonOf,
  modelOf,
  safetensorsOf,
  someLogits,
  tokensOf,
} from './seeded.js';

useEngine();

const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const trainedOf = (model) => Object.entries(model.parameters()).filter(([, { trainable }]) => trainable);
const loss = nn.losses.crossEntropy;

test('an adapter starts by changing nothing, and only it is trained', async () => {
  const model = addLora(await modelOf(folderOf('qwen3')), { rank: 3, targets: ['layers.1.mlp.up_proj'] });
  await expectClose(someLogits(model), EXPECTED.qwen3.logits, 2e-5);
  expect(trainedOf(model).map(([path, { shape }]) => [path, shape])).toEqual([
    ['model.layers.1.mlp.up_proj.lora.A', [3, 64]],
    ['model.layers.1.mlp.up_proj.lora.B', [96, 3]],
  ]);
  expectThrow(() => addLora(model), 'FAILED_PRECONDITION', /addLora: .*already/);
});

test('a target that matches nothing is refused, and changes nothing', async () => {
  const model = await modelOf(folderOf('qwen3'));
  expectThrow(
    () => addLora(model, { targets: ['q_proj', 'proj'] }),
    'INVALID_ARGUMENT',
    /"proj".*q_proj, k_proj/,
  );
  expect(trainedOf(model).length).toBe(Object.keys(EXPECTED.qwen3.shapes).length);
});

test('only the replies of a chat count in the loss', async () => {
  const model = await modelOf(ggufOf('llama'));
  const chat = [user('a'), assistant('bc'), user('d'), assistant('e')];
  const { x, y } = model.examples([chat, 'xy']);
  expect([...x[0]]).toEqual(model.tokenizer.encodeChat(chat).slice(0, -1));
  expect(y.map((row) => [...row].filter((id) => id !== -100))).toEqual([
    [98, 99, END, 101, END],
    [121, END],
  ]);
  expectThrow(() => model.examples([[user('a')]]), 'INVALID_ARGUMENT', /example 0 has nothing to learn/);
  expectThrow(
    () => model.examples(['a', chat], { maxLength: 9 }),
    'OUT_OF_RANGE',
    /example 1 has \d+ tokens/,
  );
});

test('fit teaches a quantised model its replies, and a saved adapter keeps them', async () => {
  const load = () => modelOf(ggufOf('llama'), { quantize: 'q4_0' });
  const model = addLora(await load(), { targets: ['v_proj', 'o_proj', 'up_proj', 'down_proj'], seed: 1 });
  const chats = [
    [user('1'), assistant('one')],
    [user('2'), assistant('two!')],
  ];
  await nn.fit(model, model.examples(chats), {
    loss,
    optimizer: nn.adamW({ learningRate: 0.01 }),
    epochs: 60,
  });
  const [folder, other] = [scratchFolder(), await load()];
  await saveAdapter(folder, model);
  await loadAdapter(other, folder);
  for (const each of [model, other])
    for (const [question, { content }] of chats) {
      const reply = await tokensOf(each.generate([question], { temperature: 0, maxTokens: 9 }));
      expect(reply.map(({ text }) => text).join('')).toBe(content);
    }
  expect(JSON.parse(readFileSync(`${folder}/adapter_config.json`))).toMatchObject({
    peft_type: 'LORA',
    r: 8,
    lora_alpha: 16,
    target_modules: ['v_proj', 'o_proj', 'up_proj', 'down_proj'],
  });
});

test('a step is the same in micro-batches, and with or without recomputing', async () => {
  const stepped = async (recompute, microBatchSize) => {
    const model = addLora(await modelOf(ggufOf('qwen3'), { recompute }), { seed: 1 });
    const data = model.examples(['a', 'a longer text', [user('b'), assistant('cd')]]);
    const [{ training }] = await nn.fit(model, data, {
      loss,
      optimizer: nn.sgd({ learningRate: 1 }),
      microBatchSize,
    });
    return gw.concat([[training.loss], ...trainedOf(model).map(([, factor]) => factor.flatten())]);
  };
  const whole = await (await stepped(false)).data();
  await expectClose(await stepped(true), whole);
  await expectClose(await stepped(true, 2), whole);
});

const adapterOf = async (config, shapes = EXPECTED.qwen3.factors) => ({
  'adapter_config.json': jsonOf({ peft_type: 'LORA', r: 2, lora_alpha: 6, ...config }),
  'adapter_model.safetensors': await safetensorsOf(shapes),
});

test("PEFT's other scales are taken, and survive a save", async () => {
  const [model, folder] = [await modelOf(folderOf('qwen3')), scratchFolder()];
  const scales = () =>
    model.model.layers.flatMap(({ self_attn, mlp }) =>
      [self_attn.k_proj, mlp.down_proj].map(({ lora }) => lora.scale),
    );
  await loadAdapter(
    model,
    await adapterOf({ use_rslora: true, alpha_pattern: { 'layers.1.mlp.down_proj': 1 } }),
  );
  const wanted = [6, 6, 6, 1].map((alpha) => expect.closeTo(alpha / Math.SQRT2, 12));
  expect(scales()).toEqual(wanted);
  await saveAdapter(folder, model);
  await loadAdapter(model, folder);
  expect(scales()).toEqual(wanted);
});

// prettier-ignore
test.each([
  ['DoRA', () => adapterOf({ use_dora: true }), 'UNIMPLEMENTED', /use_dora/],
  ['whole modules', () => adapterOf({ modules_to_save: ['lm_head'] }), 'UNIMPLEMENTED', /modules_to_save/],
  ['another rank', () => adapterOf({ r: 4 }), 'INVALID_ARGUMENT', /\[2, 64\].*rank 4/],
  ['the sizes of another model', () => adapterOf({}, EXPECTED.mistral.factors), 'INVALID_ARGUMENT', /k_proj.lora_B/],
])('an adapter with %s is refused, and changes nothing', async (_, adapter, code, message) => {
  const model = await modelOf(folderOf('qwen3'));
  await loadAdapter(model, await adapterOf({}));
  const [source, wanted] = [await adapter(), await model.call([IDS]).data()];
  await expectRejection(loadAdapter(model, source), code, message);
  await expectClose(model.call([IDS]), wanted);
});

test('dense layers take adapters too', async () => {
  const model = nn.sequential([nn.dense(4, 3), nn.dense(3, 2)]);
  const [path] = Object.keys(model.parameters());
  addLora(model, { rank: 2, alpha: 1, targets: [path.replace('.kernel', '')] });
  const [[, A], [, B]] = trainedOf(model);
  const [first, second] = model.layers;
  const x = noise([5, 4]).tensor;
  const wanted = second.call(first.call(x).add(x.matMul(A, false, true).sum(1, true).div(2)));
  B.assign(gw.ones(B.shape));
  await expectClose(model.call(x), await wanted.data());
});
