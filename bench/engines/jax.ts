// The workloads in jax-js, under jit. An op consumes its arguments, unless they are passed by `.ref`.

import * as jax from '@jax-js/jax';
import { lax, nn, numpy as np } from '@jax-js/jax';
import { channelsFirst, channelsLast, convolvingChannelsFirst } from '../workloads/channels-first.js';
import { oneHot, transposed, type HostArray } from '../workloads/data.js';
import { GPT } from '../workloads/gpt.js';
import {
  CHAIN_LENGTH,
  CLASSES,
  EPSILON,
  GELU_CUBIC,
  GELU_SCALE,
  LEARNING_RATE,
  PLAIN_MATMULS,
  type JaxRow,
} from '../workloads/rows.js';
import { atBothSizes } from '../workloads/science.js';
import {
  comparingOnly,
  forRows,
  placementOf,
  type Engine,
  type Outputs,
  type Placement,
  type Trial,
  type Workload,
} from './engine.js';
import { CACHE_SHAPE, gpt, nextToken } from './jax-gpt.js';

type Computation = (...inputs: np.Array[]) => np.Array | np.Array[];
type Link = (y: np.Array, operand: np.Array) => np.Array;
type Model = (x: np.Array, weights: np.Array[]) => np.Array;

/** jit fuses a whole chain into one expression. That of 250 adds does not compile, and 1,000 overflow the stack. */
const ADDS_IN_ONE_JIT = 100;

const upload = ({ data, shape }: HostArray): np.Array => np.array(data, { shape });

/** On WebAssembly, how an array is read decides whether its kernels run in the pool or on this thread. */
function stepsOf(compute: () => np.Array[]): Pick<Trial, 'step' | 'blockingStep'> {
  const blockingStep = async (): Promise<Outputs> => compute().map((each) => each.dataSync());
  return {
    step: () => Promise.all(compute().map((each) => each.data())),
    blockingStep: jax.defaultDevice() === 'wasm' ? blockingStep : undefined,
  };
}

function eager(f: Computation, disposeFunction?: () => void): Workload {
  return (arrays) => {
    const inputs = arrays.map(upload);
    return {
      ...stepsOf(() => [f(...jax.tree.ref(inputs))].flat()),
      dispose(): void {
        jax.tree.dispose(inputs);
        disposeFunction?.();
      },
    };
  };
}

function jitted(f: Computation): Workload {
  return (arrays) => {
    const compiled = jax.jit(f);
    return eager(compiled, compiled.dispose)(arrays);
  };
}

const lossFor =
  (model: Model) =>
  (weights: np.Array[], x: np.Array, labels: np.Array): np.Array =>
    nn
      .logSoftmax(model(x, weights))
      .mul(labels)
      .sum()
      .mul(-1 / labels.shape[0]);

function training(model: Model, classCount: number = CLASSES): Workload {
  const lossOf = lossFor(model);
  return ([examples, classes, ...initial]) => {
    const batch = [upload(examples), upload(oneHot(classes, classCount))];
    let weights = initial.map(upload);
    const update = jax.jit((current: np.Array[], x: np.Array, labels: np.Array): np.Array[] => {
      const [loss, gradients] = jax.valueAndGrad(lossOf)(jax.tree.ref(current), x, labels);
      return [loss, ...current.map((weight, i) => weight.sub(gradients[i].mul(LEARNING_RATE)))];
    });
    return {
      ...stepsOf(() => {
        const [loss, ...next] = update(weights, batch[0].ref, batch[1].ref);
        weights = next;
        return [loss, ...jax.tree.ref(next)];
      }),
      dispose(): void {
        jax.tree.dispose([batch, weights]);
        update.dispose();
      },
    };
  };
}

function repeated(link: Link, count: number): Link {
  return (x, operand) => {
    let y = x;
    for (let i = 1; i < count; i++) y = link(y, operand.ref);
    return link(y, operand);
  };
}

const addsInJittedParts: Workload = (arrays) => {
  const part = jax.jit(repeated(np.add, ADDS_IN_ONE_JIT));
  return eager(repeated(part, CHAIN_LENGTH / ADDS_IN_ONE_JIT), part.dispose)(arrays);
};

function gelu(x: np.Array): np.Array {
  const inner = x.ref.mul(x.ref).mul(x.ref).mul(GELU_CUBIC).add(x.ref).mul(GELU_SCALE);
  return np.tanh(inner).add(1).mul(x).mul(0.5);
}

const dense = (x: np.Array, kernel: np.Array, bias: np.Array): np.Array => np.dot(x, kernel).add(bias);

const mlp: Model = (x, [w1, b1, w2, b2, w3, b3]) =>
  dense(nn.relu(dense(nn.relu(dense(x, w1, b1)), w2, b2)), w3, b3);

type Pool = (features: np.Array) => np.Array;

function convolutionBlock(x: np.Array, filter: np.Array, bias: np.Array, pool: Pool): np.Array {
  const features = nn.relu(lax.conv(x, filter, [1, 1], 'SAME').add(bias.reshape([-1, 1, 1])));
  return pool(features);
}

const cnnWith =
  (pool: Pool): Model =>
  (x, [w1, b1, w2, b2, w3, b3]) =>
    dense(
      convolutionBlock(convolutionBlock(x, w1, b1, pool), w2, b2, pool).reshape([x.shape[0], -1]),
      w3,
      b3,
    );

const cnn = cnnWith((x) => lax.reduceWindow(x, np.max, [2, 2], [2, 2]));

/** Its vmap has no rule for a pooling window. */
const mappableCnn = cnnWith((x) => x.reshape([...x.shape.slice(0, 2), x.shape[2] / 2, 2, -1, 2]).max([3, 5]));

function cnnTraining([examples, labels, ...initial]: HostArray[]): Trial {
  const [images, ...weights] = channelsFirst(examples, initial);
  return {
    ...training(cnn)([images, labels, ...weights]),
    relayout([loss, ...updated]): Outputs {
      const arrays = weights.map(({ shape }, i) => ({ data: Float32Array.from(updated[i]), shape }));
      return [loss, ...channelsLast(arrays).map(({ data }) => data)];
    },
  };
}

/** The gradient of the last bias is the one whose layout is the same with the channels first. */
const cnnGradients =
  (f: Computation): Workload =>
  ([examples, labels, ...initial]) => {
    const [images, ...weights] = channelsFirst(examples, initial);
    return comparingOnly(5, jitted(f))([images, oneHot(labels, CLASSES), ...weights]);
  };

const cnnGradient = (x: np.Array, labels: np.Array, weights: np.Array[]): np.Array[] =>
  jax.grad(lossFor(mappableCnn))(weights, x, labels);

const gptDecoding: Workload = (arrays) => {
  const [first, ...weights] = arrays.map(upload);
  const next = jax.jit(nextToken);
  const decode = (): np.Array[] => {
    let [token, position] = [first.ref, np.zeros([1], { dtype: np.int32 })];
    let caches = Array.from({ length: 2 * GPT.layers }, () => np.zeros(CACHE_SHAPE));
    const decoded = [];
    while (decoded.length < GPT.decoded) {
      [token, position, ...caches] = next(token, position, caches, jax.tree.ref(weights));
      decoded.push(token.ref);
    }
    jax.tree.dispose([token, position, caches]);
    return [np.concatenate(decoded, 1)];
  };
  return {
    ...stepsOf(decode),
    dispose(): void {
      jax.tree.dispose([first, weights]);
      next.dispose();
    },
  };
};

const inference = (model: Model): Workload => jitted((x, ...weights) => model(x, weights));

const conv: Link = (x, filter) =>
  lax.convGeneralDilated(x, filter, [1, 1], 'SAME', { featureGroupCount: x.shape[1] / filter.shape[1] });

function convWithGradients(x: np.Array, filter: np.Array, dy: np.Array): np.Array[] {
  const [y, backward] = jax.vjp(conv, [x, filter]);
  const gradients = backward(dy);
  backward.dispose();
  return [y, ...gradients];
}

/** It takes the heads after the tokens. */
const attention: Workload = (arrays) => {
  const swapped = (array: HostArray): HostArray => transposed(array, [0, 2, 1, 3]);
  const inputs = arrays.map(swapped);
  return {
    ...jitted((q, k, v) => nn.dotProductAttention(q, k, v))(inputs),
    relayout: ([values]) => [swapped({ data: Float32Array.from(values), shape: inputs[0].shape }).data],
  };
};

export const engine: Engine<JaxRow> = {
  async start({ device, threads }): Promise<Placement> {
    const backend = device === 'cpu' ? 'wasm' : device;
    if (!(await jax.init(backend)).includes(backend)) throw new Error(`jax-js did not start on ${backend}`);
    jax.defaultDevice(backend);
    if (backend === 'webgpu') return placementOf(jax.getWebGPUDevice());
    // It does not tell its count. This is its own condition for a pool, which index.ts has sized.
    return { threads: 'Worker' in globalThis && 'SharedArrayBuffer' in globalThis ? threads : 1 };
  },
  workloads: {
    ...forRows(
      PLAIN_MATMULS,
      jitted((a, b) => np.matmul(a, b)),
    ),
    'matmul-ta': jitted((a, b) => np.matmul(a.transpose(), b)),
    'matmul-tb': jitted((a, b) => np.matmul(a, b.transpose())),
    ...forRows(['conv', 'depthwise'], convolvingChannelsFirst(jitted(conv))),
    ...forRows(['conv-gradients', 'depthwise-gradients'], convolvingChannelsFirst(jitted(convWithGradients))),
    attention,
    gelu: jitted(gelu),
    softmax: jitted((x) => nn.softmax(x)),
    'layer-norm': jitted((x, scale, offset) =>
      nn.standardize(x, -1, { epsilon: EPSILON }).mul(scale).add(offset),
    ),
    ...forRows(
      ['sum-1m', 'sum-16m'],
      jitted((x) => x.sum()),
    ),
    'sum-rows': jitted((x) => x.sum(1)),
    'sum-columns': jitted((x) => x.sum(0)),
    'max-middle': jitted((x) => x.max(1)),
    'read-latency': jitted((x) => x.neg()),
    fusing: addsInJittedParts,
    'eager-adds': eager(repeated(np.add, CHAIN_LENGTH)),
    unfusing: jitted(repeated(np.matmul, CHAIN_LENGTH)),
    'jit-unfusing': jitted(repeated(np.matmul, CHAIN_LENGTH)),
    mlp: training(mlp),
    'jit-mlp': training(mlp),
    cnn: cnnTraining,
    'jit-cnn': cnnTraining,
    'gpt-step': training(gpt, GPT.vocabulary),
    'gpt-decoding': gptDecoding,
    'first-step': cnnTraining,
    'infer-mlp': inference(mlp),
    'infer-cnn': ([images, ...weights]) => inference(cnn)(channelsFirst(images, weights)),
    ...atBothSizes({
      cholesky: jitted((a) => np.linalg.cholesky(a)),
      // Under jit its solve throws.
      solve: eager((a, b) => np.linalg.solve(a, b)),
      eigh: comparingOnly(
        0,
        jitted((a) => np.linalg.eigh(a)),
      ),
      svd: comparingOnly(
        1,
        jitted((a) => np.linalg.svd(a)),
      ),
    }),
    ...forRows(
      ['science-fft-400', 'science-fft-1m'],
      jitted((real, imag) => {
        const y = np.fft.fft({ real, imag });
        return [y.real, y.imag];
      }),
    ),
    'science-gradient': cnnGradients((x, labels, ...weights) => cnnGradient(x, labels, weights)),
    'science-per-example': cnnGradients((x, labels, ...weights) =>
      jax.vmap(cnnGradient, [0, 0, null])(np.expandDims(x, 1), np.expandDims(labels, 1), weights),
    ),
  },
};
