// Reads the `config.json` of a Hugging Face folder, with the defaults that transformers has.

import { unsupported } from '../../io/errors.js';
import { isRecord } from '../../io/weights/entry.js';
import { frequenciesOf, yarnMagnitude, type Frequencies, type RopeScaling } from '../../ops/rope-scaling.js';
import { show } from '../../protocol/status.js';
import { ATTENTION_PROJECTIONS, FEED_FORWARD_PROJECTIONS, type Architecture } from '../architecture.js';
import { checkHeads, Settings, unsupportedSetting } from './source.js';

type Json = Readonly<Record<string, unknown>>;

const CONTEXT_LENGTHS: Readonly<Record<string, number>> = {
  llama: 2048,
  mistral: 131_072,
  qwen2: 32_768,
  qwen3: 32_768,
};

/** Each of these means a model of another kind, or weights that are stored in another way. */
const FOREIGN_SETTINGS = [
  'quantization_config',
  'quantization',
  'num_experts',
  'num_local_experts',
  'attn_logit_softcapping',
  'final_logit_softcapping',
];

function scalingOf(rope: Settings, type: unknown, contextLength: number): RopeScaling | undefined {
  if (type === 'default') return undefined;
  if (type === 'linear') return { type, factor: rope.number('factor') };
  const originalLength = rope.number('original_max_position_embeddings', contextLength);
  if (type === 'llama3') {
    const bounds = {
      lowFrequencyFactor: rope.number('low_freq_factor'),
      highFrequencyFactor: rope.number('high_freq_factor'),
    };
    return { type, factor: rope.number('factor'), originalLength, ...bounds };
  }
  if (type !== 'yarn') throw unsupportedSetting('rope_type', type);
  const factor = rope.number('factor', contextLength / originalLength);
  const [above, under] = ['mscale', 'mscale_all_dim'].map((name) => Number(rope.get(name)));
  const ratio = above && under ? yarnMagnitude(factor, above) / yarnMagnitude(factor, under) : undefined;
  return {
    type,
    factor,
    originalLength,
    betaFast: rope.optional('beta_fast'),
    betaSlow: rope.optional('beta_slow'),
    truncate: rope.get('truncate') !== false,
    attentionFactor: rope.optional('attention_factor') ?? ratio,
  };
}

function ropeOf(
  config: Settings,
  headSize: number,
  trainedLength: number,
): { rope: Frequencies; contextLength: number } {
  // Newer files keep the base among these, and older ones beside them.
  const [older, newer] = ['rope_scaling', 'rope_parameters'].map((name) => config.get(name) ?? {});
  if (!isRecord(older) || !isRecord(newer))
    throw unsupportedSetting('rope_scaling', isRecord(older) ? newer : older);
  const rope = new Settings(
    Object.keys(older).length > 0 ? { rope_theta: newer.rope_theta, ...older } : newer,
  );
  const [type, alias] = [rope.get('rope_type'), rope.get('type')];
  const scaling = scalingOf(rope, type ?? alias ?? 'default', trainedLength);
  const base = rope.number('rope_theta', config.optional('rope_theta') ?? 10_000);
  for (const settings of [config, rope]) settings.allow('partial_rotary_factor', 1);
  rope.get('finetuned');
  rope.refuseOthers();
  // Qwen's instructions add YaRN to the file and leave its length as it was.
  const stretched = scaling?.type === 'yarn' ? Math.floor(scaling.factor * scaling.originalLength) : 0;
  return { rope: frequenciesOf(headSize, base, scaling), contextLength: Math.max(trainedLength, stretched) };
}

function windowsOf(name: string, json: Json, config: Settings): Architecture['windowOf'] {
  const isUsed = name === 'mistral' || (name !== 'llama' && json.use_sliding_window === true);
  const window = isUsed && json.sliding_window !== null ? config.count('sliding_window', 4096) : undefined;
  const types = config.get('layer_types');
  if (types === undefined)
    return (layer) =>
      name === 'mistral' || layer >= Number(json.max_window_layers ?? 28) ? window : undefined;
  if (
    !Array.isArray(types) ||
    types.some((type) => type !== 'full_attention' && (type !== 'sliding_attention' || !window))
  )
    throw unsupportedSetting('layer_types', types);
  return (layer) => (types[layer] === 'sliding_attention' ? window : undefined);
}

export function architectureOf(json: Json): Architecture {
  const name = json.model_type as string;
  if (!Object.hasOwn(CONTEXT_LENGTHS, name))
    throw unsupported(
      `the architecture ${show(name)} is not supported, only ${Object.keys(CONTEXT_LENGTHS).join(', ')}`,
    );
  const config = new Settings(json);
  for (const setting of FOREIGN_SETTINGS) config.allow(setting);
  config.allow('hidden_act', 'silu', 'swish');
  config.allow('is_causal', true);
  const [width, heads] = [config.count('hidden_size'), config.count('num_attention_heads')];
  const keyHeads = config.count('num_key_value_heads', heads);
  const headSize = config.count('head_dim', name === 'qwen3' ? 128 : Math.floor(width / heads));
  checkHeads(heads, keyHeads, headSize);
  const inAttention =
    name === 'qwen2'
      ? ATTENTION_PROJECTIONS.slice(0, 3)
      : json.attention_bias && name !== 'mistral'
        ? ATTENTION_PROJECTIONS
        : [];
  return {
    name,
    layers: config.count('num_hidden_layers'),
    width,
    feedForwardWidth: config.count('intermediate_size'),
    heads,
    keyHeads,
    headSize,
    vocabulary: config.count('vocab_size'),
    epsilon: config.number('rms_norm_eps', 1e-6),
    ...ropeOf(config, headSize, config.count('max_position_embeddings', CONTEXT_LENGTHS[name])),
    windowOf: windowsOf(name, json, config),
    biased: [...inAttention, ...(json.mlp_bias && name === 'llama' ? FEED_FORWARD_PROJECTIONS : [])],
    normalizesHeads: name === 'qwen3',
    isTied: json.tie_word_embeddings === true,
  };
}
