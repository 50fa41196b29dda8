// The sizes of the models. Their weights are seeded.

export type Format = 'q4_0' | 'q8_0';

export interface ModelShape {
  readonly layers: number;
  readonly width: number;
  readonly feedForwardWidth: number;
  readonly heads: number;
  readonly keyHeads: number;
  readonly vocabulary: number;
}

export const HEAD_SIZE = 128;

export const QWEN3_0_6B: ModelShape = {
  layers: 28,
  width: 1024,
  feedForwardWidth: 3072,
  heads: 16,
  keyHeads: 8,
  vocabulary: 151_936,
};

/** The sizes of Llama 3.2 3B. */
export const THREE_BILLION: ModelShape = {
  layers: 28,
  width: 3072,
  feedForwardWidth: 8192,
  heads: 24,
  keyHeads: 8,
  vocabulary: 128_256,
};

/** The vocabulary shrinks with the layers, so that the logits keep their share of the work. */
export const withLayers = (shape: ModelShape, layers: number): ModelShape => ({
  ...shape,
  layers,
  vocabulary: 32 * Math.round((shape.vocabulary * layers) / shape.layers / 32),
});

/** Each as [outputs, inputs], by its name in GGUF. */
export const matricesOf = ({
  width,
  feedForwardWidth,
  heads,
  keyHeads,
}: ModelShape): Record<string, number[]> => ({
  attn_q: [heads * HEAD_SIZE, width],
  attn_k: [keyHeads * HEAD_SIZE, width],
  attn_v: [keyHeads * HEAD_SIZE, width],
  attn_output: [width, heads * HEAD_SIZE],
  ffn_gate: [feedForwardWidth, width],
  ffn_up: [feedForwardWidth, width],
  ffn_down: [width, feedForwardWidth],
});
