// Small models with the weights that generate.py gives them, as the files that users have.

import * as gw from 'gradwire';
import { serializeWeights } from 'gradwire/io';
import { loadLanguageModel } from 'gradwire/text';
import { crc32 } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { ggufFile } from '../support/gguf.js';
import { range, sizeOf } from '../support/values.js';
import expected from './expected.json' with { type: 'json' };
import settings from './models.json' with { type: 'json' };

export const { ids: IDS, models: EXPECTED } = expected;

export const jsonOf = (value) => new TextEncoder().encode(JSON.stringify(value));

function seeded(name, shape) {
  let state = (crc32(name) % 2147483646) + 1;
  return Float32Array.from({ length: sizeOf(shape) }, () => {
    const value = (state = (state * 48271) % 2147483647) / 2 ** 30 - 1;
    return name.includes('norm') ? 1 + value / 2 : value / 4;
  });
}

export async function safetensorsOf(shapes, dtype = 'float32') {
  const tensors = Object.fromEntries(
    Object.entries(shapes).map(([name, shape]) => [name, gw.tensor(seeded(name, shape), shape, dtype)]),
  );
  return serializeWeights(tensors).finally(() => gw.dispose(tensors));
}

/** GPT-2 shows each byte as a printable character. */
const isPrintable = (byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
const HIDDEN = range(256).filter((byte) => !isPrintable(byte));
const BYTES = range(256).map((byte) =>
  String.fromCharCode(isPrintable(byte) ? byte : 256 + HIDDEN.indexOf(byte)),
);
const MERGES = ['h e', 'l l', 'he ll', 'hell o', 'Ġ w', 'o r'];
const SPECIALS = ['<|im_start|>', '<|im_end|>'];

/** The id of a byte is its value. The model has more rows than this has tokens. */
const TOKENS = [...BYTES, ...MERGES.map((pair) => pair.replace(' ', '')), ...SPECIALS];

export const [START, END] = SPECIALS.map((token) => TOKENS.indexOf(token));

export const TEMPLATE =
  '{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>{% endfor %}' +
  '{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}';

const byteLevel = { type: 'ByteLevel', add_prefix_space: false, use_regex: true };

export const TOKENIZER_FILES = {
  'tokenizer.json': jsonOf({
    added_tokens: SPECIALS.map((content) => ({ id: TOKENS.indexOf(content), content, special: true })),
    normalizer: null,
    pre_tokenizer: byteLevel,
    post_processor: null,
    decoder: byteLevel,
    model: { type: 'BPE', vocab: Object.fromEntries(TOKENS.map((token, id) => [token, id])), merges: MERGES },
  }),
  'tokenizer_config.json': jsonOf({ chat_template: TEMPLATE, eos_token: '<|im_end|>' }),
};

export const folderOf = async (name, changes = {}, dtype = 'float32') => ({
  'config.json': jsonOf({ ...settings.shared, ...settings.models[name], ...changes }),
  'model.safetensors': await safetensorsOf(EXPECTED[name].shapes, dtype),
});

// prettier-ignore
const GGUF_NAMES = [
  ['model.embed_tokens', 'token_embd'], ['model.norm', 'output_norm'], ['lm_head', 'output'], ['model.layers', 'blk'],
  ['input_layernorm', 'attn_norm'], ['post_attention_layernorm', 'ffn_norm'], ['self_attn.o_proj', 'attn_output'],
  [/self_attn\.(.)_proj/, 'attn_$1'], [/self_attn\.(.)_norm/, 'attn_$1_norm'], [/mlp\.(\w+)_proj/, 'ffn_$1'],
];

/** llama.cpp has the two halves of each head's rows take turns. */
function interleaved(data, rows, headSize) {
  const width = data.length / rows;
  return data.map((_, i) => {
    const row = Math.floor(i / width);
    const inHead = row % headSize;
    return data[
      (row - inHead + Math.floor(inHead / 2) + ((inHead % 2) * headSize) / 2) * width + (i % width)
    ];
  });
}

/** The same model as llama.cpp's converter writes it, for `llama`, `mistral` and `qwen3`. */
export function ggufOf(name, changes = {}, changedTensors = {}) {
  const config = { ...settings.shared, ...settings.models[name] };
  const [family, headSize] = [name === 'qwen3' ? name : 'llama', config.head_dim ?? 16];
  const tensors = Object.entries(EXPECTED[name].shapes).map(([weight, shape]) => {
    const values = seeded(weight, shape);
    const data =
      family === 'llama' && /[qk]_proj/.test(weight) ? interleaved(values, shape[0], headSize) : values;
    return [
      GGUF_NAMES.reduce((text, [from, to]) => text.replace(from, to), weight),
      { type: 'f32', shape, data },
    ];
  });
  const own = {
    block_count: config.num_hidden_layers,
    context_length: config.max_position_embeddings,
    embedding_length: config.hidden_size,
    feed_forward_length: config.intermediate_size,
    'attention.head_count': config.num_attention_heads,
    'attention.head_count_kv': config.num_key_value_heads,
    'attention.key_length': headSize,
    'attention.layer_norm_rms_epsilon': config.rms_norm_eps,
    'attention.sliding_window': config.sliding_window,
    'rope.freq_base': config.rope_parameters?.rope_theta,
  };
  return ggufFile(
    { ...Object.fromEntries(tensors), ...changedTensors },
    {
      'general.architecture': family,
      ...Object.fromEntries(Object.entries(own).map(([key, value]) => [`${family}.${key}`, value])),
      'tokenizer.ggml.model': 'gpt2',
      'tokenizer.ggml.pre': 'gpt-2',
      'tokenizer.ggml.tokens': TOKENS,
      'tokenizer.ggml.token_type': TOKENS.map((token) => (SPECIALS.includes(token) ? 3 : 1)),
      'tokenizer.ggml.merges': MERGES,
      'tokenizer.ggml.eos_token_id': END,
      'tokenizer.chat_template': TEMPLATE,
      ...changes,
    },
  );
}

/** It lasts until the end of the test. */
export async function modelOf(source, options) {
  const model = await loadLanguageModel(await source, { cacheDtype: 'float32', ...options });
  onTestFinished(() => model.dispose());
  return model;
}

/** The logits that expected.json holds. */
export const someLogits = (model) =>
  model.call([IDS]).stridedSlice([0, 0, 0], [1, IDS.length, 288], [1, 4, 48]);

export async function tokensOf(stream) {
  const tokens = [];
  for await (const token of stream) tokens.push(token);
  return tokens;
}

export const greedyIds = async (model, prompt, maxTokens, options) =>
  (await tokensOf(model.generate(prompt, { maxTokens, temperature: 0, ...options }))).map(({ id }) => id);
