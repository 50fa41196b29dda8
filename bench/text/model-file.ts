// A Qwen3 model in GGUF, with the types that llama-quantize chooses.

import { ggufFile, randomBlocks } from '../../test/support/gguf.js';
import { HEAD_SIZE, matricesOf, type Format, type ModelShape } from './shapes.js';

/** The powers of two that give weights of about 0.02. */
const SCALES = { q4_0: -9, q8_0: -13, q6_k: -14 };

const blocks = (type: keyof typeof SCALES, shape: number[], seed: number): object =>
  randomBlocks(type, shape, seed, SCALES[type]);

const ones = (length: number): object => ({
  type: 'f32',
  shape: [length],
  data: new Float32Array(length).fill(1),
});

/** Each small letter is a token of a prompt. The other tokens only come out. */
function tokenizerOf(vocabulary: number): object {
  const letters = [...'abcdefghijklmnopqrstuvwxyzĠĊ', 'ĠĠ', '<|endoftext|>'];
  const tokens = Array.from({ length: vocabulary }, (_, id) => letters[id] ?? `Ġ${id}`);
  return {
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'qwen2',
    'tokenizer.ggml.tokens': tokens,
    'tokenizer.ggml.token_type': tokens.map((token) => (token.startsWith('<|') ? 3 : 1)),
    'tokenizer.ggml.merges': ['Ġ Ġ'],
    'tokenizer.ggml.eos_token_id': letters.length - 1,
  };
}

export function modelFile(shape: ModelShape, format: Format): Uint8Array {
  const { layers, width, vocabulary } = shape;
  const ofLayer = Object.entries({
    attn_norm: ones(width),
    attn_q_norm: ones(HEAD_SIZE),
    attn_k_norm: ones(HEAD_SIZE),
    ffn_norm: ones(width),
    ...Object.fromEntries(
      Object.entries(matricesOf(shape)).map(([name, sizes], i) => [name, blocks(format, sizes, 11 + i)]),
    ),
  });
  const tensors = [
    ['output_norm.weight', ones(width)],
    ['token_embd.weight', blocks(format === 'q4_0' ? 'q6_k' : format, [vocabulary, width], 7)],
    ...Array.from({ length: layers }, (_, i) =>
      ofLayer.map(([name, tensor]) => [`blk.${i}.${name}.weight`, tensor]),
    ).flat(),
  ];
  return ggufFile(Object.fromEntries(tensors), {
    'general.architecture': 'qwen3',
    'qwen3.block_count': layers,
    'qwen3.context_length': 1024,
    'qwen3.embedding_length': width,
    'qwen3.feed_forward_length': shape.feedForwardWidth,
    'qwen3.attention.head_count': shape.heads,
    'qwen3.attention.head_count_kv': shape.keyHeads,
    'qwen3.attention.key_length': HEAD_SIZE,
    'qwen3.attention.value_length': HEAD_SIZE,
    'qwen3.attention.layer_norm_rms_epsilon': 1e-6,
    ...tokenizerOf(vocabulary),
  });
}
