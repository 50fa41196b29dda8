// The work that the engines are compared on: its inputs and its targets. Each engine writes it in engines/.

import type { HostArray, RandomData } from './data.js';

export const CHAIN_LENGTH = 1000;
export const CLASSES = 10;
export const LEARNING_RATE = 0.01;
export const EPSILON = 1e-5;
export const GELU_CUBIC = 0.044715;
export const GELU_SCALE = Math.sqrt(2 / Math.PI);

export const ENGINE_TITLES = { gradwire: 'Gradwire', tfjs: 'TensorFlow.js', jax: 'jax-js' } as const;
export type EngineName = keyof typeof ENGINE_TITLES;
export type Peer = Exclude<EngineName, 'gradwire'>;
export const PEERS: readonly Peer[] = ['tfjs', 'jax'];

/** The least that each peer's time over Gradwire's should be. */
export type Target = Readonly<Record<Peer, number>>;

export interface Row {
  readonly title: string;
  readonly inputs: (random: RandomData) => HostArray[];
  readonly target?: Target;
  /** The inputs are examples, labels and weights. The outputs are the loss and the updated weights. */
  readonly trains?: boolean;
  /** Each sample is the first step of a new process, and so includes compiling. */
  readonly isCold?: boolean;
}

const overBoth = (speedup: number): Target => ({ tfjs: speedup, jax: speedup });
const TRAINING_TARGET: Target = { tfjs: 3, jax: 1 / 1.25 };

const addInputs = (random: RandomData): HostArray[] => [random.uniform([4096]), random.uniform([4096])];

const cnnInputs = (random: RandomData): HostArray[] => [
  random.uniform([32, 28, 28, 1], 0, 1),
  random.labels(32, CLASSES),
  ...random.layer([3, 3, 1, 16]),
  ...random.layer([3, 3, 16, 32]),
  ...random.layer([7 * 7 * 32, CLASSES]),
];

const rows = {
  matmul: {
    title: 'matmul 1024',
    inputs: (random) => [random.uniform([1024, 1024]), random.uniform([1024, 1024])],
    target: overBoth(1),
  },
  gelu: {
    title: 'GELU as 9 ops, 1M values',
    inputs: (random) => [random.uniform([2 ** 20], -3, 3)],
  },
  softmax: {
    title: 'softmax 1024 x 1024',
    inputs: (random) => [random.uniform([1024, 1024], -3, 3)],
    target: overBoth(1.5),
  },
  'layer-norm': {
    title: 'layer norm 1024 x 1024',
    inputs: (random) => [random.uniform([1024, 1024], -1, 3), random.uniform([1024]), random.uniform([1024])],
    target: overBoth(1.5),
  },
  sum: {
    title: 'sum of 1M values',
    inputs: (random) => [random.uniform([2 ** 20], 0, 1)],
    target: overBoth(1.5),
  },
  'large-sum': {
    title: 'sum of 16M values',
    inputs: (random) => [random.uniform([2 ** 24], 0, 1)],
    target: overBoth(1.5),
  },
  fusing: {
    title: '1,000 dependent adds of 4,096 values',
    inputs: addInputs,
    target: overBoth(3),
  },
  'eager-adds': { title: 'The same adds, with jax-js eager too', inputs: addInputs, target: overBoth(3) },
  unfusing: {
    title: '1,000 dependent 16 x 16 matmuls',
    inputs: (random) => [random.uniform([16, 16]), random.orthogonal(16)],
    target: overBoth(1),
  },
  mlp: {
    title: 'MLP 784-256-128-10 SGD step, batch 128',
    inputs: (random) => [
      random.uniform([128, 784], 0, 1),
      random.labels(128, CLASSES),
      ...random.layer([784, 256]),
      ...random.layer([256, 128]),
      ...random.layer([128, CLASSES]),
    ],
    target: TRAINING_TARGET,
    trains: true,
  },
  cnn: {
    title: 'CNN (3x3x16, 3x3x32, dense) SGD step, batch 32',
    inputs: cnnInputs,
    target: TRAINING_TARGET,
    trains: true,
  },
  'first-step': { title: "That CNN's first step", inputs: cnnInputs, trains: true, isCold: true },
} satisfies Record<string, Row>;

export type RowName = keyof typeof rows;
export const ROWS: Readonly<Record<RowName, Row>> = rows;
