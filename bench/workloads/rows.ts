// The work that the engines are compared on: its inputs and its targets. Each engine writes it in engines/.

import type { HostArray, RandomData } from './data.js';
import { GPT, gptDecodingInputs, gptTrainingInputs } from './gpt.js';
import { mobileNetInputs } from './mobilenet.js';
import { SCIENCE_ROWS } from './science.js';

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

export const PEERS = ['tfjs', 'jax', 'onnx'] as const;
export type Peer = (typeof PEERS)[number];

/** The peers that can train. */
export const RIVALS = ['tfjs', 'jax'] as const;

export interface Row {
  readonly title: string;
  readonly inputs: (random: RandomData) => HostArray[];
  /** The speed that it should have over the rivals, where that is more than `targetOf` asks. */
  readonly overRivals?: Partial<Record<Device, number>>;
  /** The inputs are examples, labels and weights. The outputs are the loss and the updated weights. */
  readonly trains?: boolean;
  /** Each sample is the first step of a new process, from before the engine's import. */
  readonly isCold?: boolean;
  /** How far a peer's results may be from Gradwire's, where a peer is known to be less exact than usual. */
  readonly tolerance?: number;
}

/** The speed that a row should have over the fastest peer. */
export const targetOf = ({ isCold, trains }: Row): number => (isCold ? 2 : trains ? 1.5 : 1);

/** The same for the geometric mean of all rows. */
export const MEAN_TARGET = 2;

const uniform =
  (...shapes: number[][]): Row['inputs'] =>
  (random) =>
    shapes.map((shape) => random.uniform(shape));

const squareMatmul = (side: number): Row => ({
  title: `matmul ${side}`,
  inputs: uniform([side, side], [side, side]),
});

const FEATURES = [8, 32, 32, 32];
const [FILTER, DEPTHWISE_FILTER] = [
  [3, 3, 32, 32],
  [3, 3, 32, 1],
];
const HEADS = [2, 4, 256, 64];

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
  'matmul-64': squareMatmul(64),
  'matmul-256': squareMatmul(256),
  'matmul-1024': squareMatmul(1024),
  'matmul-2048': squareMatmul(2048),
  'matmul-odd': { title: 'matmul [509, 1021] x [1021, 253]', inputs: uniform([509, 1021], [1021, 253]) },
  'matmul-batched': {
    title: '32 matmuls [128, 64] x [64, 128]',
    inputs: uniform([32, 128, 64], [32, 64, 128]),
  },
  'matmul-row': { title: 'matmul of one row by [2048, 2048]', inputs: uniform([1, 2048], [2048, 2048]) },
  'matmul-ta': { title: 'matmul 512, left transposed', inputs: uniform([512, 512], [512, 512]) },
  'matmul-tb': { title: 'matmul 512, right transposed', inputs: uniform([512, 512], [512, 512]) },
  conv: { title: '3 x 3 convolution of [8, 32, 32, 32] to 32 channels', inputs: uniform(FEATURES, FILTER) },
  'conv-gradients': { title: 'The same with both gradients', inputs: uniform(FEATURES, FILTER, FEATURES) },
  depthwise: {
    title: '3 x 3 depthwise convolution of [8, 32, 32, 32]',
    inputs: uniform(FEATURES, DEPTHWISE_FILTER),
  },
  'depthwise-gradients': {
    title: 'The same with both gradients',
    inputs: uniform(FEATURES, DEPTHWISE_FILTER, FEATURES),
  },
  attention: { title: 'Attention, 2 x 4 heads, 256 tokens, depth 64', inputs: uniform(HEADS, HEADS, HEADS) },
  gelu: {
    title: 'GELU as 9 ops, 1M values',
    inputs: (random) => [random.uniform([2 ** 20], -3, 3)],
    overRivals: { cpu: 4 },
  },
  softmax: {
    title: 'softmax 1024 x 1024',
    inputs: (random) => [random.uniform([1024, 1024], -3, 3)],
    overRivals: { webgpu: 1.5 },
  },
  'layer-norm': {
    title: 'layer norm 1024 x 1024',
    inputs: (random) => [random.uniform([1024, 1024], -1, 3), random.uniform([1024]), random.uniform([1024])],
    overRivals: { webgpu: 1.5 },
  },
  'sum-1m': {
    title: 'sum of 1M values',
    inputs: (random) => [random.uniform([2 ** 20], 0, 1)],
    overRivals: { webgpu: 1.5 },
  },
  'sum-16m': {
    title: 'sum of 16M values',
    inputs: (random) => [random.uniform([2 ** 24], 0, 1)],
    overRivals: { webgpu: 1.5 },
  },
  'sum-rows': { title: 'sum of each row of [2048, 2048]', inputs: uniform([2048, 2048]) },
  'sum-columns': { title: 'sum of each column of [2048, 2048]', inputs: uniform([2048, 2048]) },
  'max-middle': { title: 'max over the middle axis of [128, 256, 128]', inputs: uniform([128, 256, 128]) },
  'read-latency': { title: 'One op on one value, and its read', inputs: uniform([1]) },
  fusing: {
    title: '1,000 dependent adds of 4,096 values, jitted',
    inputs: addInputs,
  },
  'eager-adds': {
    title: 'The same adds, eager in every engine',
    inputs: addInputs,
    overRivals: { webgpu: 3 },
  },
  unfusing: {
    title: '1,000 dependent 16 x 16 matmuls',
    inputs: rotationInputs,
  },
  'jit-unfusing': { title: 'The same matmuls, jitted', inputs: rotationInputs },
  mlp: {
    title: 'MLP 784-256-128-10 SGD step, batch 128',
    inputs: mlpInputs,
    trains: true,
  },
  cnn: {
    title: 'CNN (3x3x16, 3x3x32, dense) SGD step, batch 32',
    inputs: cnnInputs,
    overRivals: { cpu: 8 },
    trains: true,
  },
  'jit-mlp': {
    title: 'The MLP step, jitted',
    inputs: mlpInputs,
    trains: true,
  },
  'jit-cnn': {
    title: 'The CNN step, jitted',
    inputs: cnnInputs,
    overRivals: { cpu: 8 },
    trains: true,
  },
  'first-step': {
    title: "From the import to the CNN's first step",
    inputs: cnnInputs,
    trains: true,
    isCold: true,
  },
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
  },
  'gpt-step': {
    title: `GPT (${GPT.layers} layers, width ${GPT.width}) SGD step, ${GPT.batch} x ${GPT.tokens} tokens, jitted`,
    inputs: gptTrainingInputs,
    trains: true,
  },
  'gpt-decoding': {
    title: `That GPT decoding ${GPT.decoded} tokens, jitted`,
    inputs: gptDecodingInputs,
  },
  ...SCIENCE_ROWS,
  'science-gradient': { title: "The CNN's gradient, batch 32, jitted", inputs: cnnInputs },
  'science-per-example': { title: 'The same for each example', inputs: cnnInputs },
} satisfies Record<string, Row>;

export type RowName = keyof typeof rows;
export const ROWS: Readonly<Record<RowName, Row>> = rows;

export const PLAIN_MATMULS = [
  'matmul-64',
  'matmul-256',
  'matmul-1024',
  'matmul-2048',
  'matmul-odd',
  'matmul-batched',
  'matmul-row',
] as const;

const ONNX_ROWS = [
  ...PLAIN_MATMULS,
  'conv',
  'depthwise',
  'gelu',
  'softmax',
  'infer-mlp',
  'infer-cnn',
  'mobilenet',
] as const;
export type OnnxRow = (typeof ONNX_ROWS)[number];

/** jax-js opens no graph model. */
export type JaxRow = Exclude<RowName, 'mobilenet'>;

/** TensorFlow.js has no factorings and no vmap, and its transform takes time in the square of the length. */
export type TfjsRow = Exclude<RowName, `${'gpt' | 'science'}-${string}`> | 'science-fft-400';

export function takesPart(engine: EngineName, row: RowName): boolean {
  if (engine === 'onnx') return ONNX_ROWS.some((each) => each === row);
  if (engine === 'tfjs') return row === 'science-fft-400' || !/^(gpt|science)-/.test(row);
  return engine !== 'jax' || row !== 'mobilenet';
}
