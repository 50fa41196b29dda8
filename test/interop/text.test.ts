// Seeded models that transformers writes and llama.cpp packs, with the tokenizers of published ones.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { addLora, loadAdapter, saveAdapter } from 'gradwire/text';
import { readdirSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { languagePrograms, tokenizerFolder } from '../setup/language-tools.js';
import { useEngine } from '../support/engine.js';
import { expectClose } from '../support/values.js';
import { greedyIds, modelOf } from '../text/seeded.js';
import { useFolder, usePython } from './python.js';

useEngine();
const python = usePython('text', `${languagePrograms()}/python`);

const SIZES = {
  hidden_size: 256,
  intermediate_size: 512,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  num_key_value_heads: 2,
  max_position_embeddings: 256,
};

const LLAMA_3 = {
  rope_type: 'llama3',
  rope_theta: 5e5,
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 32,
};
const YARN = { rope_type: 'yarn', rope_theta: 1e6, factor: 4, original_max_position_embeddings: 64 };

// A width that is no multiple of 256 has llama.cpp fall back to its other formats.
// prettier-ignore
const MODELS = [
  ['qwen3', 'qwen2', 'Q4_0', ['Q4_0', 'Q6_K'], { model_type: 'qwen3', vocab_size: 151_936, tie_word_embeddings: true }],
  ['qwen3', 'qwen2', 'Q4_K_M', ['Q5_0', 'Q8_0'], { model_type: 'qwen2', vocab_size: 151_936, hidden_size: 128, tie_word_embeddings: true, rope_parameters: YARN }],
  ['llama3', 'llama-bpe', 'Q4_K_M', ['Q4_K', 'Q6_K'], { model_type: 'llama', vocab_size: 128_256, tie_word_embeddings: true, rope_parameters: LLAMA_3 }],
  ['llama2', null, 'Q5_K_M', ['Q5_K'], { model_type: 'llama', vocab_size: 32_000 }],
  ['mistral_nemo', 'tekken', 'Q8_0', ['Q8_0'], { model_type: 'mistral', vocab_size: 131_072, hidden_size: 128, head_dim: 64, sliding_window: null }],
];

const PROMPT = 'The quick brown fox, born in 1987, jumps over the lazy dog and then sleeps for 12 hours.';

const TEXTS = [
  PROMPT,
  "  It's  DON'T\tthey'LL\r\n\r\n    x = 1234567.89; // naïve café \n",
  '你好，世界！ こんにちは 안녕 Привет مرحبا नमस्ते',
  '😀👩‍👩‍👧 🇳🇴 \u00a0\u2003\uFEFFﬁ ½ constructor __proto__ toString',
];

const CHAT = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Héllo {{ x }}' },
  { role: 'assistant', content: 'Hi' },
  { role: 'user', content: ' And?\n' },
];

const lastLogits = (model, ids) =>
  model
    .call([ids])
    .slice([0, ids.length - 1])
    .flatten();

describe.each(MODELS.map((row) => [row[4].model_type, ...row]))(
  '%s with the tokenizer of %s',
  (_, tokenizer, splitting, kind, types, config) => {
    const root = useFolder();
    const [folder, packed, floats] = ['model', 'packed.gguf', 'packed.gguf.floats'].map(
      (name) => `${root}/${name}`,
    );
    const BASES = [
      ['its folder', folder, null],
      [kind, packed, packed],
    ];

    beforeAll(async () => {
      await python('write_folder', folder, { ...SIZES, ...config }, tokenizerFolder(tokenizer));
      expect(await python('write_gguf', folder, packed, splitting, kind)).toEqual(
        expect.arrayContaining(types),
      );
    });

    test('gives the ids of transformers and of llama.cpp, and their text again', async () => {
      const wanted = await python('token_ids', folder, packed, TEXTS, CHAT);
      // llama.cpp simplifies this tokenizer's pattern, and so cuts Hindi at its combining marks, unlike the model's training.
      if (splitting === 'tekken') wanted.gguf[2] = wanted.folder[2];
      for (const [source, ids] of [
        [folder, wanted.folder],
        [packed, wanted.gguf],
      ]) {
        const { tokenizer } = await modelOf(source);
        expect(TEXTS.map((text) => tokenizer.encode(text))).toEqual(ids);
        expect(ids.map((each) => tokenizer.decode(each))).toEqual(TEXTS);
        if (wanted.chat) expect(tokenizer.encodeChat(CHAT)).toEqual(wanted.chat);
      }
    });

    test.each(BASES)(
      'from %s gives the logits and the greedy tokens of transformers',
      async (_, source, path) => {
        const model = await modelOf(source);
        const ids = model.tokenizer.encode(PROMPT);
        const { logits, greedy } = await python('transformers_answers', folder, path, ids, 16);
        await expectClose(lastLogits(model, ids), logits.values, 2e-5);
        expect(await greedyIds(model, PROMPT, 16)).toEqual(greedy);
      },
    );

    // With packed weights llama.cpp rounds the activations to 8 bits.
    test.each([
      ['floats', floats, 1e-4],
      [kind, packed, 0.1],
    ])('as %s gives the logits of llama.cpp', async (_, path, tolerance) => {
      const { ids, logits } = await python('llama_cpp_answers', path, PROMPT);
      await expectClose(lastLogits(await modelOf(path), ids), logits.values, tolerance);
    });

    test('opens from the parts that llama.cpp splits it into', async () => {
      await python('split_gguf', packed, `${root}/part`);
      const first = readdirSync(root).find((name) => name.startsWith('part-00001'));
      expect(await greedyIds(await modelOf(`${root}/${first}`), PROMPT, 4)).toEqual(
        await greedyIds(await modelOf(packed), PROMPT, 4),
      );
    });

    async function expectAnswersOfPeft(model, path, adapter) {
      const ids = model.tokenizer.encode(PROMPT);
      const labels = ids.map((id, i) => (i < 6 ? -100 : id));
      const { loss, gradients } = await python('peft_answers', folder, path, adapter, ids, labels);
      const trained = Object.entries(model.parameters()).filter(([, { trainable }]) => trainable);
      const tape = new gw.GradientTape();
      const value = tape.record(() => model.loss([ids.slice(0, -1)], [labels.slice(1)]));
      await expectClose(value, [loss]);
      expect(trained.length).toBe(Object.keys(gradients).length);
      for (const [name, gradient] of Object.entries(tape.gradient(value, Object.fromEntries(trained))))
        await expectClose(
          gradient,
          gradients[`base_model.model.${name.replace('lora.', 'lora_')}.default.weight`].values,
          1e-4,
        );
    }

    test.each(BASES)(
      'from %s takes an adapter of PEFT, with its loss and gradients',
      async (_, source, path) => {
        const [model, adapter] = [await modelOf(source), `${root}/theirs`];
        await python('write_adapter', folder, adapter);
        await loadAdapter(model, adapter);
        await expectAnswersOfPeft(model, path, adapter);
      },
    );

    test('trains an adapter over GGUF that PEFT takes', async () => {
      const model = addLora(await modelOf(packed), {
        targets: ['q_proj', 'k_proj', 'layers.1.mlp.up_proj'],
        seed: 1,
      });
      const options = {
        loss: nn.losses.crossEntropy,
        optimizer: nn.adamW({ learningRate: 0.01 }),
        epochs: 2,
      };
      await nn.fit(model, model.examples(TEXTS.slice(1, 3)), options);
      await saveAdapter(`${root}/ours`, model);
      await expectAnswersOfPeft(model, packed, `${root}/ours`);
    });
  },
);
