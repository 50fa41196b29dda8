// The workloads in jax-js, under jit. An op consumes its arguments, unless they are passed by `.ref`.

import * as jax from '@jax-js/jax';
import { lax, nn, numpy as np } from '@jax-js/jax';
import { oneHot, transposed, type HostArray } from '../workloads/data.js';
import { CHAIN_LENGTH, CLASSES, EPSILON, GELU_CUBIC, GELU_SCALE, LEARNING_RATE } from '../workloads/rows.js';
import { adapterName, type Engine, type Outputs, type Trial, type Workload } from './engine.js';

type Computation = (...inputs: np.Array[]) => np.Array;
type Link = (y: np.Array, operand: np.Array) => np.Array;
type Model = (x: np.Array, weights: np.Array[]) => np.Array;

/** jit fuses a whole chain into one expression. That of 250 adds does not compile, and 1,000 overflow the stack. */
const ADDS_IN_ONE_JIT = 100;

const upload = ({ data, shape }: HostArray): np.Array => np.array(data, { shape });

function eager(f: Computation, disposeFunction?: () => void): Workload {
  return (arrays) => {
    const inputs = arrays.map(upload);
    return {
      step: async (): Promise<Outputs> => [await f(...jax.tree.ref(inputs)).data()],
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

function training(model: Model): Workload {
  const lossOf = (weights: np.Array[], x: np.Array, labels: np.Array): np.Array =>
    nn
      .logSoftmax(model(x, weights))
      .mul(labels)
      .sum()
      .mul(-1 / labels.shape[0]);

  return ([examples, classes, ...initial]) => {
    const batch = [upload(examples), upload(oneHot(classes, CLASSES))];
    let weights = initial.map(upload);
    const update = jax.jit((current: np.Array[], x: np.Array, labels: np.Array): np.Array[] => {
      const [loss, gradients] = jax.valueAndGrad(lossOf)(jax.tree.ref(current), x, labels);
      return [loss, ...current.map((weight, i) => weight.sub(gradients[i].mul(LEARNING_RATE)))];
    });
    return {
      step(): Promise<Outputs> {
        const [loss, ...next] = update(weights, batch[0].ref, batch[1].ref);
        weights = next;
        return Promise.all([loss, ...jax.tree.ref(next)].map((each) => each.data()));
      },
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

function convolutionBlock(x: np.Array, filter: np.Array, bias: np.Array): np.Array {
  const features = nn.relu(lax.conv(x, filter, [1, 1], 'SAME').add(bias.reshape([-1, 1, 1])));
  return lax.reduceWindow(features, np.max, [2, 2], [2, 2]);
}

const cnn: Model = (x, [w1, b1, w2, b2, w3, b3]) =>
  dense(convolutionBlock(convolutionBlock(x, w1, b1), w2, b2).reshape([x.shape[0], -1]), w3, b3);

/** jax-js convolves with the channels first, so its arrays are rearranged outside the timing. */
function channelsFirstCnn([images, labels, w1, b1, w2, b2, w3, b3]: HostArray[]): Trial {
  const channels = w2.shape[3];
  const filters = [w1, w2].map((filter) => transposed(filter, [3, 2, 0, 1]));
  const kernel = transposed({ ...w3, shape: [w3.shape[0] / channels, channels, CLASSES] }, [1, 0, 2]);
  const weights = [filters[0], b1, filters[1], b2, { ...kernel, shape: w3.shape }, b3];
  const restored = (values: ArrayLike<number>, { shape }: HostArray, axes: number[]): ArrayLike<number> =>
    transposed({ data: Float32Array.from(values), shape }, axes).data;
  return {
    ...training(cnn)([transposed(images, [0, 3, 1, 2]), labels, ...weights]),
    relayout: ([loss, filter1, bias1, filter2, bias2, kernel3, bias3]) => [
      loss,
      restored(filter1, filters[0], [2, 3, 1, 0]),
      bias1,
      restored(filter2, filters[1], [2, 3, 1, 0]),
      bias2,
      restored(kernel3, kernel, [1, 0, 2]),
      bias3,
    ],
  };
}

export const engine: Engine = {
  async start(): Promise<string> {
    if (!(await jax.init('webgpu')).includes('webgpu')) throw new Error('jax-js did not start on WebGPU');
    jax.defaultDevice('webgpu');
    return adapterName(jax.getWebGPUDevice());
  },
  workloads: {
    matmul: jitted((a, b) => np.matmul(a, b)),
    gelu: jitted(gelu),
    softmax: jitted((x) => nn.softmax(x)),
    'layer-norm': jitted((x, scale, offset) =>
      nn.standardize(x, -1, { epsilon: EPSILON }).mul(scale).add(offset),
    ),
    sum: jitted((x) => x.sum()),
    'large-sum': jitted((x) => x.sum()),
    fusing: addsInJittedParts,
    'eager-adds': eager(repeated(np.add, CHAIN_LENGTH)),
    unfusing: jitted(repeated(np.matmul, CHAIN_LENGTH)),
    mlp: training(mlp),
    cnn: channelsFirstCnn,
    'first-step': channelsFirstCnn,
  },
};
