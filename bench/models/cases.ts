// The models of the benchmark, and the inputs that each is given.

import { RandomData } from '../workloads/data.js';

export interface Input {
  readonly data: Float32Array | BigInt64Array;
  readonly shape: number[];
}

export interface Case {
  readonly title: string;
  inputs(): Record<string, Input>;
  /** An output that is an input of the next run, and that input. */
  readonly state?: readonly [output: string, input: string];
}

const floats = (...shape: number[]): Input => new RandomData().uniform(shape) as Input;

const tokens = (valueAt: (index: number) => number): Input => ({
  data: BigInt64Array.from({ length: 128 }, (_, index) => BigInt(valueAt(index))),
  shape: [1, 128],
});

export const CASES: Record<string, Case> = {
  silero: {
    title: 'Silero VAD 5, 32 ms of sound',
    inputs: () => ({
      input: floats(1, 512),
      state: floats(2, 1, 128),
      sr: { data: BigInt64Array.of(16_000n), shape: [] },
    }),
    state: ['stateN', 'state'],
  },
  resnet18: { title: 'ResNet-18, 224 x 224', inputs: () => ({ pixels: floats(1, 3, 224, 224) }) },
  vit: { title: 'ViT-Tiny, 224 x 224', inputs: () => ({ pixels: floats(1, 3, 224, 224) }) },
  bert: {
    title: 'BERT of 6 x 384, 128 tokens',
    inputs: () => ({ ids: tokens((i) => 1 + ((i * i) % 30_000)), mask: tokens((i) => Number(i < 120)) }),
  },
  whisper: { title: "Whisper-Tiny's encoder, 30 s", inputs: () => ({ features: floats(1, 80, 3000) }) },
};
