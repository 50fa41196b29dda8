// A GGUF file as a language model: its settings, and its names and order of the weights.

import type { Flattened } from '../../core/values.js';
import { damaged, unsupported } from '../../io/errors.js';
import type { InputFile } from '../../io/input-file.js';
import type { Loading } from '../../io/loading.js';
import type { Entry } from '../../io/weights/entry.js';
import { readGguf } from '../../io/weights/gguf.js';
import { frequenciesOf, yarnMagnitude, type Frequencies, type RopeScaling } from '../../ops/rope-scaling.js';
import { deviceArrayOf, sameShape } from '../../protocol/shape.js';
import { show } from '../../protocol/status.js';
import { ATTENTION_PROJECTIONS, FEED_FORWARD_PROJECTIONS, type Architecture } from '../architecture.js';
import { vocabularyOf } from './gguf-tokenizer.js';
import { checkHeads, Settings, type ModelSource } from './source.js';

/** Mistral and SmolLM are `llama` here. */
const ARCHITECTURES = ['llama', 'qwen2', 'qwen3'];

/** The last part of a module's path in transformers, and its name in GGUF. */
const NAMES: Readonly<Record<string, string>> = {
  embed_tokens: 'token_embd',
  input_layernorm: 'attn_norm',
  q_proj: 'attn_q',
  k_proj: 'attn_k',
  v_proj: 'attn_v',
  o_proj: 'attn_output',
  q_norm: 'attn_q_norm',
  k_norm: 'attn_k_norm',
  post_attention_layernorm: 'ffn_norm',
  gate_proj: 'ffn_gate',
  up_proj: 'ffn_up',
  down_proj: 'ffn_down',
  norm: 'output_norm',
  lm_head: 'output',
};

function nameOf(weight: string): string {
  const [module, kind] = weight.split('.').slice(-2);
  const layer = /^model\.layers\.(\d+)/.exec(weight)?.[1];
  return `${layer ? `blk.${layer}.` : ''}${NAMES[module]}.${kind}`;
}

/** It holds Llama 3's scaling, as a divisor for each pair. */
const ROPE_DIVISORS = 'rope_freqs.weight';

function scalingOf(settings: Settings, contextLength: number): RopeScaling | undefined {
  settings.allow('rope.scaling.type', 'none', 'linear', 'yarn');
  const [type, factor, older] = ['rope.scaling.type', 'rope.scaling.factor', 'rope.scale_linear'].map(
    (name) => settings.get(name),
  );
  const originalLength = settings.number('rope.scaling.original_context_length', contextLength);
  if (type === 'none' || !(factor || older)) return undefined;
  const stretch = settings.number(factor ? 'rope.scaling.factor' : 'rope.scale_linear');
  if (type !== 'yarn') return { type: 'linear', factor: stretch };
  return {
    type,
    factor: stretch,
    originalLength,
    betaFast: settings.optional('rope.scaling.yarn_beta_fast'),
    betaSlow: settings.optional('rope.scaling.yarn_beta_slow'),
    attentionFactor: settings.number('rope.scaling.yarn_attn_factor', yarnMagnitude(stretch)),
  };
}

async function ropeOf(
  settings: Settings,
  headSize: number,
  contextLength: number,
  divisors: Entry | undefined,
): Promise<Frequencies> {
  const { speeds, magnitude } = frequenciesOf(
    headSize,
    settings.number('rope.freq_base', 10_000),
    scalingOf(settings, contextLength),
  );
  if (!divisors) return { speeds, magnitude };
  const [piece] = divisors.pieces;
  if (piece?.element !== 'F32' || !sameShape(divisors.shape, [speeds.length]))
    throw damaged(`the tensor ${ROPE_DIVISORS} must be ${speeds.length} values of F32`);
  const values = new Float32Array((await (await piece.file()).bytes(piece.start, piece.end)).buffer);
  return { speeds: speeds.map((speed, pair) => speed / values[pair]), magnitude };
}

async function architectureOf(
  all: Readonly<Record<string, unknown>>,
  entries: ReadonlyMap<string, Entry>,
): Promise<Architecture> {
  const name = all['general.architecture'] as string;
  if (!ARCHITECTURES.includes(name))
    throw unsupported(`the architecture ${show(name)} is not supported, only ${ARCHITECTURES.join(', ')}`);
  new Settings(all).allow('general.type', 'model');
  const settings = new Settings(all, `${name}.`);
  const [width, heads, contextLength] = ['embedding_length', 'attention.head_count', 'context_length'].map(
    (key) => settings.count(key),
  );
  const keyHeads = settings.count('attention.head_count_kv', heads);
  const headSize = settings.count('attention.key_length', Math.floor(width / heads));
  checkHeads(heads, keyHeads, headSize);
  for (const key of ['attention.value_length', 'rope.dimension_count']) settings.allow(key, headSize);
  for (const key of ['expert_count', 'expert_used_count', 'pooling_type']) settings.allow(key, 0);
  settings.allow('attention.causal', true);
  settings.allow('rope.scaling.attn_factor', 1);
  // These only describe.
  for (const key of ['vocab_size', 'rope.scaling.finetuned', 'tensor_data_layout']) settings.get(key);
  const window = settings.get('attention.sliding_window')
    ? settings.count('attention.sliding_window')
    : undefined;
  const architecture = {
    name,
    layers: settings.count('block_count'),
    width,
    feedForwardWidth: settings.count('feed_forward_length'),
    heads,
    keyHeads,
    headSize,
    vocabulary: entries.get('token_embd.weight')?.shape[0] ?? 0,
    contextLength,
    epsilon: settings.number('attention.layer_norm_rms_epsilon'),
    rope: await ropeOf(settings, headSize, contextLength, entries.get(ROPE_DIVISORS)),
    windowOf: () => window,
    biased: [...ATTENTION_PROJECTIONS, ...FEED_FORWARD_PROJECTIONS].filter((layer) =>
      entries.has(`blk.0.${NAMES[layer]}.bias`),
    ),
    normalizesHeads: name === 'qwen3',
    isTied: !entries.has('output.weight'),
  };
  settings.refuseOthers();
  return architecture;
}

/** llama.cpp turns neighbours in a head of Llama's queries and keys, so it has moved rows i and i + size / 2 to 2i and 2i + 1. */
function unpermuted(values: Flattened, headSize: number): Flattened {
  const from = new Uint8Array(values.data.buffer);
  const [to, rows] = [new Uint8Array(from.length), values.shape[0]];
  const rowBytes = from.length / rows;
  for (let row = 0; row < rows; row++) {
    const inHead = row % headSize;
    const home = row - inHead + (inHead >> 1) + (inHead & 1) * (headSize / 2);
    to.set(from.subarray(row * rowBytes, (row + 1) * rowBytes), home * rowBytes);
  }
  return { ...values, data: deviceArrayOf(values, to.buffer) };
}

export async function readGgufModel(file: InputFile, loading: Loading): Promise<ModelSource> {
  const { entries, settings = {} } = await readGguf(file);
  const architecture = await architectureOf(settings, new Map(entries.map((entry) => [entry.name, entry])));
  await loading.yieldIfDue();
  const isPermuted = (weight: string): boolean =>
    architecture.name === 'llama' && /\.[qk]_proj\./.test(weight);
  return {
    architecture,
    entries,
    nameOf,
    isSpare: (name) => name === ROPE_DIVISORS,
    rearrange: (weight, values) => (isPermuted(weight) ? unpermuted(values, architecture.headSize) : values),
    ...vocabularyOf(settings),
  };
}
