// The workloads in Gradwire: eager, apart from the rows whose titles say jitted.

import * as gw from 'gradwire';
import { loadModel } from 'gradwire/io';
import { sgd } from 'gradwire/nn';
import type { HostArray } from '../workloads/data.js';
import { mobileNetFiles } from '../workloads/mobilenet.js';
import {
  CHAIN_LENGTH,
  EPSILON,
  GELU_CUBIC,
  GELU_SCALE,
  LEARNING_RATE,
  PLAIN_MATMULS,
} from '../workloads/rows.js';
import { atBothSizes } from '../workloads/science.js';
import {
  comparingOnly,
  forRows,
  type Engine,
  type Outputs,
  type Placement,
  type Workload,
} from './engine.js';
import { gptDecoding, gptTraining } from './gradwire-gpt.js';

export type Model = (x: gw.Tensor, weights: gw.Tensor[]) => gw.Tensor;

export const upload = ({ data, shape }: HostArray): gw.Tensor =>
  gw.tensor(data, shape, data instanceof Int32Array ? 'int32' : 'float32');

export const uploadVariable = (array: HostArray): gw.Variable => gw.tidy(() => gw.variable(upload(array)));

const read = (tensors: gw.Tensor[]): Promise<Outputs> => Promise.all(tensors.map((each) => each.data()));

export function computing(f: (...inputs: gw.Tensor[]) => gw.Tensor | gw.Tensor[]): Workload {
  return (arrays) => {
    const inputs = arrays.map(upload);
    return {
      async step(): Promise<Outputs> {
        const outputs = [gw.tidy(() => f(...inputs))].flat();
        const values = await read(outputs);
        gw.dispose(outputs);
        return values;
      },
      dispose: (): void => gw.dispose(inputs),
    };
  };
}

export const lossOf = (logits: gw.Tensor, labels: gw.Tensor): gw.Tensor =>
  gw.sparseSoftmaxCrossEntropyWithLogits(labels, logits).mean();

interface Training {
  readonly step: (x: gw.Tensor, labels: gw.Tensor) => gw.Tensor;
  readonly batch: [gw.Tensor, gw.Tensor];
  readonly weights: gw.Variable[];
}

export function trainingStep(model: Model, [examples, classes, ...initial]: HostArray[]): Training {
  const weights = initial.map(uploadVariable);
  const optimizer = sgd({ learningRate: LEARNING_RATE });
  return {
    step: (x, labels) => optimizer.minimize(() => lossOf(model(x, weights), labels), weights),
    batch: [upload(examples), upload(classes)],
    weights,
  };
}

function training(model: Model, isJitted: boolean = false): Workload {
  return (arrays) => {
    const { step, batch, weights } = trainingStep(model, arrays);
    const run = isJitted ? gw.jit(step) : step;
    return {
      async step(): Promise<Outputs> {
        const loss = run(...batch);
        const values = await read([loss, ...weights]);
        loss.dispose();
        return values;
      },
      dispose: (): void => gw.dispose([batch, weights]),
    };
  };
}

type Link = (y: gw.Tensor, operand: gw.Tensor) => gw.Tensor;

const chain =
  (link: Link): Link =>
  (x, operand) => {
    let y = x;
    for (let i = 0; i < CHAIN_LENGTH; i++) y = link(y, operand);
    return y;
  };

const conv: Link = (x, filter) => x.conv2d(filter, 1, 'same');
const depthwise: Link = (x, filter) => x.depthwiseConv2d(filter, 1, 'same');

const withGradients = (f: Link): Workload =>
  computing((x, filter, dy) => {
    const { value, grads } = gw.valueAndGrads(f)([x, filter], dy);
    return [value, ...grads];
  });

const adds = chain((y, addend) => y.add(addend));
const products = chain((y, rotation) => y.matMul(rotation));

const gelu = (x: gw.Tensor): gw.Tensor =>
  x.mul(x).mul(x).mul(GELU_CUBIC).add(x).mul(GELU_SCALE).tanh().add(1).mul(x).mul(0.5);

export const mlp: Model = (x, [w1, b1, w2, b2, w3, b3]) =>
  x.matMul(w1).add(b1).relu().matMul(w2).add(b2).relu().matMul(w3).add(b3);

const convolutionBlock = (x: gw.Tensor, filter: gw.Tensor, bias: gw.Tensor): gw.Tensor =>
  x.conv2d(filter, 1, 'same').add(bias).relu().maxPool(2, 2, 'valid');

export const cnn: Model = (x, [w1, b1, w2, b2, w3, b3]) =>
  convolutionBlock(convolutionBlock(x, w1, b1), w2, b2)
    .reshape([x.shape[0], -1])
    .matMul(w3)
    .add(b3);

const cnnGradient = (x: gw.Tensor, labels: gw.Tensor, weights: gw.Tensor[]): gw.Tensor[] =>
  gw.grads((...each) => lossOf(cnn(x, each), labels))(weights);

const mobilenet: Workload = ([image, ...arrays]) => {
  const { modelTopology, weightSpecs, weightData } = mobileNetFiles(arrays);
  const json = JSON.stringify({
    modelTopology,
    weightsManifest: [{ paths: ['weights.bin'], weights: weightSpecs }],
  });
  const [x, loading] = [
    upload(image),
    loadModel({ 'model.json': new Blob([json]), 'weights.bin': weightData }),
  ];
  return {
    async step(): Promise<Outputs> {
      const logits = (await loading).predict(x);
      return read([logits]).finally(() => logits.dispose());
    },
    dispose: (): void => void loading.then((model) => [x, model].forEach((each) => each.dispose())),
  };
};

export const engine: Engine = {
  async start(setup): Promise<Placement> {
    const info = await gw.init(setup);
    return info.device === 'cpu' ? { threads: info.threads } : { adapter: info.adapter };
  },
  dispatches: async () => (await gw.stats()).dispatches,
  workloads: {
    ...forRows(
      PLAIN_MATMULS,
      computing((a, b) => a.matMul(b)),
    ),
    'matmul-ta': computing((a, b) => a.matMul(b, true, false)),
    'matmul-tb': computing((a, b) => a.matMul(b, false, true)),
    conv: computing(conv),
    'conv-gradients': withGradients(conv),
    depthwise: computing(depthwise),
    'depthwise-gradients': withGradients(depthwise),
    attention: computing((q, k, v) => gw.attention(q, k, v)),
    gelu: computing(gelu),
    softmax: computing((x) => x.softmax()),
    'layer-norm': computing((x, scale, offset) => gw.layerNorm(x, scale, offset, { epsilon: EPSILON })),
    ...forRows(
      ['sum-1m', 'sum-16m'],
      computing((x) => x.sum()),
    ),
    'sum-rows': computing((x) => x.sum(1)),
    'sum-columns': computing((x) => x.sum(0)),
    'max-middle': computing((x) => x.max(1)),
    'read-latency': computing((x) => x.neg()),
    fusing: computing(gw.jit(adds)),
    'eager-adds': computing(adds),
    unfusing: computing(products),
    'jit-unfusing': computing(gw.jit(products)),
    mlp: training(mlp),
    cnn: training(cnn),
    'jit-mlp': training(mlp, true),
    'jit-cnn': training(cnn, true),
    'gpt-step': gptTraining,
    'gpt-decoding': gptDecoding,
    'first-step': training(cnn),
    'infer-mlp': computing((x, ...weights) => mlp(x, weights)),
    'infer-cnn': computing((x, ...weights) => cnn(x, weights)),
    mobilenet,
    ...atBothSizes({
      cholesky: computing((a) => gw.linalg.cholesky(a)),
      solve: computing((a, b) => gw.linalg.solve(a, b)),
      eigh: comparingOnly(
        0,
        computing((a) => gw.linalg.eigh(a)),
      ),
      svd: comparingOnly(
        1,
        computing((a) => gw.linalg.svd(a)),
      ),
    }),
    ...forRows(
      ['science-fft-400', 'science-fft-1m'],
      computing((re, im) => {
        const y = gw.fft(gw.complex(re, im));
        return [y.real(), y.imag()];
      }),
    ),
    'science-gradient': comparingOnly(
      5,
      computing(gw.jit((x, labels, ...weights) => cnnGradient(x, labels, weights))),
    ),
    'science-per-example': comparingOnly(
      5,
      computing(
        gw.jit((x, labels, ...weights) =>
          gw.vmap((image: gw.Tensor, label: gw.Tensor) =>
            cnnGradient(image.expandDims(0), label.expandDims(0), weights),
          )(x, labels),
        ),
      ),
    ),
  },
};
