// The workloads in TensorFlow.js. The models use the fused ops that its own layers call.

import '@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops';
import '@tensorflow/tfjs-core/dist/register_all_gradients';
import '@tensorflow/tfjs-backend-webgpu';
import type { WebGPUBackend } from '@tensorflow/tfjs-backend-webgpu';
import { loadGraphModelSync } from '@tensorflow/tfjs-converter';
import * as tf from '@tensorflow/tfjs-core';
import { oneHot, type HostArray } from '../workloads/data.js';
import { mobileNetFiles } from '../workloads/mobilenet.js';
import {
  CHAIN_LENGTH,
  CLASSES,
  EPSILON,
  GELU_CUBIC,
  GELU_SCALE,
  LEARNING_RATE,
  PLAIN_MATMULS,
  type TfjsRow,
} from '../workloads/rows.js';
import { forRows, placementOf, type Engine, type Outputs, type Placement, type Workload } from './engine.js';

type Model = (x: tf.Tensor, weights: tf.Tensor[]) => tf.Tensor;
type Link = (y: tf.Tensor, operand: tf.Tensor) => tf.Tensor;

const upload = ({ data, shape }: HostArray): tf.Tensor => tf.tensor(data, shape);

function computing(f: (...inputs: tf.Tensor[]) => tf.Tensor | tf.Tensor[]): Workload {
  return (arrays) => {
    const inputs = arrays.map(upload);
    return {
      async step(): Promise<Outputs> {
        const outputs = [tf.tidy(() => f(...inputs))].flat();
        const values = await Promise.all(outputs.map((each) => each.data()));
        tf.dispose(outputs);
        return values;
      },
      dispose: (): void => tf.dispose(inputs),
    };
  };
}

function training(model: Model): Workload {
  return ([examples, classes, ...initial]) => {
    const [x, labels] = [upload(examples), upload(oneHot(classes, CLASSES))];
    const weights = initial.map((array) => tf.tidy(() => tf.variable(upload(array))));
    const optimizer = tf.train.sgd(LEARNING_RATE);
    const lossOf = (): tf.Scalar => tf.losses.softmaxCrossEntropy(labels, model(x, weights));
    return {
      async step(): Promise<Outputs> {
        const loss = optimizer.minimize(lossOf, true, weights)!;
        const values = await Promise.all([loss, ...weights].map((each) => each.data()));
        loss.dispose();
        return values;
      },
      dispose(): void {
        tf.dispose([x, labels, weights]);
        optimizer.dispose();
      },
    };
  };
}

function chain(link: Link): Workload {
  return computing((x, operand) => {
    let y = x;
    for (let i = 0; i < CHAIN_LENGTH; i++) y = link(y, operand);
    return y;
  });
}

const conv: Link = (x, filter) => tf.conv2d(x as tf.Tensor4D, filter as tf.Tensor4D, 1, 'same');
const depthwise: Link = (x, filter) => tf.depthwiseConv2d(x as tf.Tensor4D, filter as tf.Tensor4D, 1, 'same');

const withGradients = (f: Link): Workload =>
  computing((x, filter, dy) => {
    const { value, grads } = tf.valueAndGrads(f)([x, filter], dy);
    return [value, ...grads];
  });

const adds = chain((y, addend) => y.add(addend));

const gelu = (x: tf.Tensor): tf.Tensor =>
  x.mul(x).mul(x).mul(GELU_CUBIC).add(x).mul(GELU_SCALE).tanh().add(1).mul(x).mul(0.5);

function layerNorm(x: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor): tf.Tensor {
  const { mean, variance } = tf.moments(x, -1, true);
  // The WebAssembly batchNorm gives wrong values for a mean that varies by row.
  if (tf.getBackend() === 'wasm')
    return x.sub(mean).mul(variance.add(EPSILON).rsqrt()).mul(scale).add(offset);
  return tf.batchNorm(x, mean, variance, offset.expandDims(0), scale.expandDims(0), EPSILON);
}

const dense = (a: tf.Tensor, b: tf.Tensor, bias: tf.Tensor, activation: tf.fused.Activation): tf.Tensor =>
  tf.fused.matMul({ a, b, bias, activation });

const mlp: Model = (x, [w1, b1, w2, b2, w3, b3]) =>
  dense(dense(dense(x, w1, b1, 'relu'), w2, b2, 'relu'), w3, b3, 'linear');

function convolutionBlock(x: tf.Tensor, filter: tf.Tensor, bias: tf.Tensor): tf.Tensor {
  const operands = { x: x as tf.Tensor4D, filter: filter as tf.Tensor4D, bias };
  const features = tf.fused.conv2d({ ...operands, strides: 1, pad: 'same', activation: 'relu' });
  return tf.maxPool(features, 2, 2, 'valid');
}

const cnn: Model = (x, [w1, b1, w2, b2, w3, b3]) =>
  dense(convolutionBlock(convolutionBlock(x, w1, b1), w2, b2).reshape([x.shape[0], -1]), w3, b3, 'linear');

const mobilenet: Workload = ([image, ...arrays]) => {
  const model = loadGraphModelSync(tf.io.fromMemorySync(mobileNetFiles(arrays) as tf.io.ModelArtifacts));
  const { step, dispose } = computing((x) => model.predict(x) as tf.Tensor)([image]);
  return {
    step,
    dispose(): void {
      dispose();
      model.dispose();
    },
  };
};

export const engine: Engine<TfjsRow> = {
  async start({ device, threads }): Promise<Placement> {
    tf.enableProdMode();
    if (device === 'cpu') return (await import('./tfjs-wasm.js')).startWasm(threads!);
    if (!(await tf.setBackend('webgpu'))) throw new Error('TensorFlow.js did not start on WebGPU');
    return placementOf((tf.backend() as WebGPUBackend).device);
  },
  lacksKernel: (error) => /Kernel '\w+' not registered for backend/.test(String(error)),
  workloads: {
    ...forRows(
      PLAIN_MATMULS,
      computing((a, b) => a.matMul(b)),
    ),
    'matmul-ta': computing((a, b) => a.matMul(b, true, false)),
    'matmul-tb': computing((a, b) => a.matMul(b, false, true)),
    'science-fft-400': computing((re, im) => {
      const y = tf.spectral.fft(tf.complex(re, im));
      return [tf.real(y), tf.imag(y)];
    }),
    conv: computing(conv),
    'conv-gradients': withGradients(conv),
    depthwise: computing(depthwise),
    'depthwise-gradients': withGradients(depthwise),
    attention: computing((q, k, v) =>
      q
        .matMul(k, false, true)
        .mul(q.shape[3]! ** -0.5)
        .softmax()
        .matMul(v),
    ),
    gelu: computing(gelu),
    softmax: computing((x) => x.softmax()),
    'layer-norm': computing(layerNorm),
    ...forRows(
      ['sum-1m', 'sum-16m'],
      computing((x) => x.sum()),
    ),
    'sum-rows': computing((x) => x.sum(1)),
    'sum-columns': computing((x) => x.sum(0)),
    'max-middle': computing((x) => x.max(1)),
    'read-latency': computing((x) => x.neg()),
    fusing: adds,
    'eager-adds': adds,
    unfusing: chain((y, rotation) => y.matMul(rotation)),
    'jit-unfusing': chain((y, rotation) => y.matMul(rotation)),
    mlp: training(mlp),
    'jit-mlp': training(mlp),
    cnn: training(cnn),
    'jit-cnn': training(cnn),
    'first-step': training(cnn),
    'infer-mlp': computing((x, ...weights) => mlp(x, weights)),
    'infer-cnn': computing((x, ...weights) => cnn(x, weights)),
    mobilenet,
  },
};
