// The formats of quantised values: GGUF's, and two with a float32 scale and minimum, which hold ONNX's blocks exactly.
// Each packs a float32 tensor in blocks along its last axis.

/** How many values a block holds, and in how many bytes. */
// prettier-ignore
export const QUANTIZATIONS = {
  q4_0:   { values: 32,  bytes: 18 },
  q4_1:   { values: 32,  bytes: 20 },
  q5_0:   { values: 32,  bytes: 22 },
  q5_1:   { values: 32,  bytes: 24 },
  q8_0:   { values: 32,  bytes: 34 },
  iq4_nl: { values: 32,  bytes: 18 },
  q4_f32: { values: 32,  bytes: 24 },
  q8_f32: { values: 32,  bytes: 40 },
  q4_k:   { values: 256, bytes: 144 },
  q5_k:   { values: 256, bytes: 176 },
  q6_k:   { values: 256, bytes: 210 },
} as const;

/** A format of quantised values, by GGUF's name in lower case. The last two come from ONNX models. */
export type Quantization =
  'q4_0' | 'q4_1' | 'q5_0' | 'q5_1' | 'q8_0' | 'iq4_nl' | 'q4_k' | 'q5_k' | 'q6_k' | 'q4_f32' | 'q8_f32';

/** Kernels unpack this many values at a time, which is a block or an eighth of one. */
export const GROUP_SIZE = 32;

export const packedBytes = (format: Quantization, count: number): number =>
  (count / QUANTIZATIONS[format].values) * QUANTIZATIONS[format].bytes;

/** No block may span two rows. */
export const fillsBlocks = (shape: readonly number[], format: Quantization): boolean =>
  shape.at(-1)! % QUANTIZATIONS[format].values === 0;
