// A small GPT: blocks of attention and a GELU network, each after a layer norm, over learnt positions.

import type { HostArray, RandomData } from './data.js';

export const GPT = {
  layers: 4,
  width: 128,
  heads: 4,
  tokens: 128,
  vocabulary: 96,
  batch: 4,
  decoded: 64,
} as const;

export const WEIGHTS_IN_BLOCK = 12;

/** The embeddings of tokens and positions; each block's norm, attention, norm and network; a last norm; the logits' layer. */
function weights(random: RandomData): HostArray[] {
  const { layers, width, tokens, vocabulary } = GPT;
  const norm = (): HostArray[] => [random.uniform([width], 0.8, 1.2), random.uniform([width], -0.1, 0.1)];
  const block = (): HostArray[] => [
    ...norm(),
    ...Array.from({ length: 4 }, () => random.layer([width, width])[0]),
    ...norm(),
    ...random.layer([width, 4 * width]),
    ...random.layer([4 * width, width]),
  ];
  const embeddings = [vocabulary, tokens].map((count) => random.uniform([count, width]));
  return [
    ...embeddings,
    ...Array.from({ length: layers }, block).flat(),
    ...norm(),
    ...random.layer([width, vocabulary]),
  ];
}

export const gptTrainingInputs = (random: RandomData): HostArray[] => [
  { ...random.labels(GPT.batch * GPT.tokens, GPT.vocabulary), shape: [GPT.batch, GPT.tokens] },
  random.labels(GPT.batch * GPT.tokens, GPT.vocabulary),
  ...weights(random),
];

export const gptDecodingInputs = (random: RandomData): HostArray[] => [
  { ...random.labels(1, GPT.vocabulary), shape: [1, 1] },
  ...weights(random),
];
