// The work that the engines are compared on: its inputs and its targets. Each engine writes it in engines/.

import type { HostArray, RandomData } from './data.js';
import { GPT, gptDecodingInputs, gptTrainingInputs } from './gpt.js';
import { mobileNetInputs } from './mobilenet.js';

export const CHAIN_LENGTH = 1000;
export const CLASSES = 10;
export const LEARNING_RATE = 0.01;
export const EPSILON = 1e-5;
export const GELU_CUBIC = 0.044715;
export const GELU_SCALE = Math.sqrt(2 / Math.PI);

export const DEVICES = ['webgpu', 'cpu'] as const;
export type Device = (typeof DEVICES)[number];

export const ENGINE_TITLES = {
  gradwire: 'Gradwire',
  tfjs: 'TensorFlow.js',
  jax: 'jax-js',
  onnx: 'onnxruntime-web',
} as const;
export type EngineName = keyof typeof ENGINE_TITLES;
export const ENGINE_NAMES = Object.keys(ENGINE_TITLES) as EngineName[];

/** The peers that targets are set against. */
export const RIVALS = ['tfjs', 'jax'] as const;
export const PEERS = [...RIVALS, 'onnx'] as const;
export type Peer = (typeof PEERS)[number];

/** The least that each rival's time over Gradwire's should be, and what is hoped for beyond that. */
export type Target = Readonly<{ tfjs?: number; jax?: number; aim?: number }>;

export interface Row {
  readonly title: string;
  readonly inputs: (random: RandomData) => HostArray[];
  readonly targets?: Partial<Record<Device, Target>>;
  /** The inputs are examples, labels and weights. The outputs are the loss and the updated weights. */
  readonly trains?: boolean;
  /** Each sample is the first step of a new process, and so includes compiling. */
  readonly isCold?: boolean;
}

const overBoth = (speedup: number): Target => ({ tfjs: speedup, jax: speedup });
const WEBGPU_TRAINING: Target = { tfjs: 3, jax: 1 / 1.25 };
const WEBGPU_JITTED: Target = { tfjs: 3, jax: 1.25 };
const OVER_JAX = { webgpu: { jax: 1.25 }, cpu: { jax: 1.25 } };
const CPU_MATMUL: Target = { ...overBoth(1), aim: 1.2 };

const addInputs = (random: RandomData): HostArray[] => [random.uniform([4096]), random.uniform([4096])];

const rotationInputs = (random: RandomData): HostArray[] => [random.uniform([16, 16]), random.orthogonal(16)];

const mlpInputs = (random: RandomData): HostArray[] => [
  random.uniform([128, 784], 0, 1),
  random.labels(128, CLASSES),
  ...random.layer([784, 256]),
  ...random.layer([256, 128]),
  ...random.layer([128, CLASSES]),
];

const cnnInputs = (random: RandomData): HostArray[] => [
  random.uniform([32, 28, 28, 1], 0, 1),
  random.labels(32, CLASSES),
  ...random.layer([3, 3, 1, 16]),
  ...random.layer([3, 3, 16, 32]),
  ...random.layer([7 * 7 * 32, CLASSES]),
];

const withoutLabels = ([examples, , ...weights]: HostArray[]): HostArray[] => [examples, ...weights];

const rows = {
  'small-matmul': {
    title: 'matmul 256',
    inputs: (random) => [random.uniform([256, 256]), random.uniform([256, 256])],
    targets: { cpu: CPU_MATMUL },
  },
  matmul: {
    title: 'matmul 1024',
    inputs: (random) => [random.uniform([1024, 1024]), random.uniform([1024, 1024])],
    targets: { webgpu: overBoth(1), cpu: CPU_MATMUL },
  },
  gelu: {
    title: 'GELU as 9 ops, 1M values',
    inputs: (random) => [random.uniform([2 ** 20], -3, 3)],
    targets: { cpu: overBoth(4) },
  },
  softmax: {
    title: 'softmax 1024 x 1024',
    inputs: (random) => [random.uniform([1024, 1024], -3, 3)],
    targets: { webgpu: overBoth(1.5), cpu: overBoth(1) },
  },
  'layer-norm': {
    title: 'layer norm 1024 x 1024',
    inputs: (random) => [random.uniform([1024, 1024], -1, 3), random.uniform([1024]), random.uniform([1024])],
    targets: { webgpu: overBoth(1.5) },
  },
  sum: {
    title: 'sum of 1M values',
    inputs: (random) => [random.uniform([2 ** 20], 0, 1)],
    targets: { webgpu: overBoth(1.5) },
  },
  'large-sum': {
    title: 'sum of 16M values',
    inputs: (random) => [random.uniform([2 ** 24], 0, 1)],
    targets: { webgpu: overBoth(1.5) },
  },
  fusing: {
    title: '1,000 dependent adds of 4,096 values, jitted',
    inputs: addInputs,
  },
  'eager-adds': {
    title: 'The same adds, eager in every engine',
    inputs: addInputs,
    targets: { webgpu: overBoth(3) },
  },
  unfusing: {
    title: '1,000 dependent 16 x 16 matmuls',
    inputs: rotationInputs,
    targets: { webgpu: overBoth(1) },
  },
  'jit-unfusing': { title: 'The same matmuls, jitted', inputs: rotationInputs },
  mlp: {
    title: 'MLP 784-256-128-10 SGD step, batch 128',
    inputs: mlpInputs,
    targets: { webgpu: WEBGPU_TRAINING, cpu: overBoth(1.5) },
    trains: true,
  },
  cnn: {
    title: 'CNN (3x3x16, 3x3x32, dense) SGD step, batch 32',
    inputs: cnnInputs,
    targets: { webgpu: WEBGPU_TRAINING, cpu: overBoth(8) },
    trains: true,
  },
  'jit-mlp': {
    title: 'The MLP step, jitted',
    inputs: mlpInputs,
    targets: { webgpu: WEBGPU_JITTED, cpu: overBoth(1.5) },
    trains: true,
  },
  'jit-cnn': {
    title: 'The CNN step, jitted',
    inputs: cnnInputs,
    targets: { webgpu: WEBGPU_JITTED, cpu: overBoth(8) },
    trains: true,
  },
  'first-step': { title: "The eager CNN's first step", inputs: cnnInputs, trains: true, isCold: true },
  'infer-mlp': {
    title: "The MLP's inference, batch 128",
    inputs: (random) => withoutLabels(mlpInputs(random)),
  },
  'infer-cnn': {
    title: "The CNN's inference, batch 32",
    inputs: (random) => withoutLabels(cnnInputs(random)),
  },
  mobilenet: {
    title: 'MobileNetV2 graph model, one 224 x 224 image',
    inputs: mobileNetInputs,
    targets: { webgpu: { tfjs: 1 }, cpu: { tfjs: 1 } },
  },
  'gpt-step': {
    title: `GPT (${GPT.layers} layers, width ${GPT.width}) SGD step, ${GPT.batch} x ${GPT.tokens} tokens, jitted`,
    inputs: gptTrainingInputs,
    targets: OVER_JAX,
    trains: true,
  },
  'gpt-decoding': {
    title: `That GPT decoding ${GPT.decoded} tokens, jitted`,
    inputs: gptDecodingInputs,
    targets: OVER_JAX,
  },
} satisfies Record<string, Row>;

export type RowName = keyof typeof rows;
export const ROWS: Readonly<Record<RowName, Row>> = rows;

const ONNX_ROWS = ['small-matmul', 'matmul', 'gelu', 'softmax', 'infer-mlp', 'infer-cnn'] as const;
export type OnnxRow = (typeof ONNX_ROWS)[number];

/** jax-js opens no graph model. */
export type JaxRow = Exclude<RowName, 'mobilenet'>;

export type TfjsRow = Exclude<RowName, `gpt-${string}`>;

export function takesPart(engine: EngineName, row: RowName, device: Device): boolean {
  if (engine === 'onnx') return device === 'cpu' && ONNX_ROWS.some((each) => each === row);
  return engine === 'tfjs' ? !row.startsWith('gpt-') : engine !== 'jax' || row !== 'mobilenet';
}
