// The workloads that need no gradient, in onnxruntime-web.

import type * as Ort from 'onnxruntime-web';
import {
  channelsFirst,
  convolvingChannelsFirst,
  filterChannelsFirst,
  imagesChannelsFirst,
} from '../workloads/channels-first.js';
import type { HostArray } from '../workloads/data.js';
import { mobileNetMaps } from '../workloads/mobilenet.js';
import { GELU_CUBIC, GELU_SCALE, PLAIN_MATMULS, type Device, type OnnxRow } from '../workloads/rows.js';
import {
  forRows,
  placementOf,
  type Engine,
  type Outputs,
  type Placement,
  type Trial,
  type Workload,
} from './engine.js';
import { encodeModel, INPUT, type Graph, type Op, type Value, type Weight } from './onnx-model.js';
import { importRuntime } from './onnx-runtime.js';

let ort: typeof Ort;
let device: Device;

async function upload({ data, shape }: HostArray): Promise<Ort.Tensor> {
  if (device === 'cpu') return new ort.Tensor(data, shape);
  const gpu = await ort.env.webgpu.device;
  const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
  const buffer = gpu.createBuffer({
    size: 16 * Math.ceil(data.length / 4),
    usage: STORAGE | COPY_SRC | COPY_DST,
  });
  gpu.queue.writeBuffer(buffer, 0, data);
  return ort.Tensor.fromGpuBuffer(buffer, {
    dataType: 'float32',
    dims: shape,
    dispose: () => buffer.destroy(),
  });
}

export function running(graph: Graph): (arrays: [HostArray, ...Weight[]] | HostArray[]) => Trial {
  return ([first, ...weights]) => {
    const input = first as HostArray;
    const executionProviders = [device === 'cpu' ? 'wasm' : device];
    const loading = ort.InferenceSession.create(encodeModel(graph, input, weights), {
      executionProviders,
    }).then(async (session) => ({ session, x: await upload(input) }));
    return {
      async step(): Promise<Outputs> {
        const { session, x } = await loading;
        return Object.values(await session.run({ [INPUT]: x })).map(({ data }) => data as Float32Array);
      },
      dispose: (): void => void loading.then(({ session, x }) => session.release().then(() => x.dispose())),
    };
  };
}

const matmul = running((op, a, b) => op('MatMul', [a, b]));

const gelu: Graph = (op, x) => {
  const cube = op('Mul', [op('Mul', [x, x]), x]);
  const inner = op('Mul', [op('Add', [op('Mul', [cube, GELU_CUBIC]), x]), GELU_SCALE]);
  return op('Mul', [op('Mul', [op('Add', [op('Tanh', [inner]), 1]), x]), 0.5]);
};

const mlp: Graph = (op, x, w1, b1, w2, b2, w3, b3) => {
  const hidden = (...operands: Value[]): Value => op('Relu', [op('Gemm', operands)]);
  return op('Gemm', [hidden(hidden(x, w1, b1), w2, b2), w3, b3]);
};

function convolutionBlock(op: Op, ...operands: Value[]): Value {
  const features = op('Relu', [op('Conv', operands, { pads: [1, 1, 1, 1] })]);
  return op('MaxPool', [features], { kernel_shape: [2, 2], strides: [2, 2] });
}

const cnn: Graph = (op, x, w1, b1, w2, b2, w3, b3) =>
  op('Gemm', [op('Flatten', [convolutionBlock(op, convolutionBlock(op, x, w1, b1), w2, b2)]), w3, b3]);

const convolution: Workload = ([x, filter]) =>
  running((op, ...operands) =>
    op('Conv', operands, { pads: [1, 1, 1, 1], group: x.shape[1] / filter.shape[1] }),
  )([x, filter]);

const mobileNetGraph: Graph = (op, image, ...weights) => {
  const convolve = (
    x: Value,
    [side, , inputs, outputs]: number[],
    stride: number,
    isClipped: boolean,
  ): Value => {
    // As TensorFlow pads an even side.
    const [before, after] = [side > stride + 1 ? 1 : 0, side > 1 ? 1 : 0];
    const pads = [before, before, after, after];
    const y = op('Conv', [x, ...weights.splice(0, 2)], {
      pads,
      strides: [stride, stride],
      group: outputs === 1 ? inputs : 1,
    });
    return isClipped ? op('Clip', [y, 0, 6]) : y;
  };
  const maps = mobileNetMaps(image, convolve, (a, b) => op('Add', [a, b]));
  return op('Gemm', [op('Flatten', [op('GlobalAveragePool', [maps])]), ...weights]);
};

const mobilenet: Workload = ([image, ...arrays]) => {
  const weights = arrays.filter(({ data }) => data instanceof Float32Array);
  const moved = weights.map((array) => (array.shape.length === 4 ? filterChannelsFirst(array) : array));
  return running(mobileNetGraph)([imagesChannelsFirst(image), ...moved]);
};

export const engine: Engine<OnnxRow> = {
  async start(setup): Promise<Placement> {
    [ort, device] = [await importRuntime(setup), setup.device];
    // The first session starts the runtime, which lowers the count to 1 if it cannot have threads.
    const one = { data: Float32Array.of(1), shape: [1, 1] };
    const trial = matmul([one, one]);
    await trial.step();
    trial.dispose();
    // In Node it leaves a global Worker behind, which jax-js takes for a browser's.
    if (import.meta.env.SSR) Reflect.deleteProperty(globalThis, 'Worker');
    return device === 'cpu' ? { threads: ort.env.wasm.numThreads } : placementOf(await ort.env.webgpu.device);
  },
  workloads: {
    ...forRows(PLAIN_MATMULS, matmul),
    ...forRows(['conv', 'depthwise'], convolvingChannelsFirst(convolution)),
    gelu: running(gelu),
    softmax: running((op, x) => op('Softmax', [x])),
    'infer-mlp': running(mlp),
    'infer-cnn': ([images, ...weights]) => running(cnn)(channelsFirst(images, weights)),
    mobilenet,
  },
};
