// The workloads that need no gradient, in onnxruntime-web on WebAssembly.

import mjs from 'onnxruntime-web/ort-wasm-simd-threaded.mjs?url';
import wasm from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';
import * as ort from 'onnxruntime-web/wasm';
import { channelsFirst } from '../workloads/channels-first.js';
import { GELU_CUBIC, GELU_SCALE, type OnnxRow } from '../workloads/rows.js';
import type { Engine, Outputs, Placement, Workload } from './engine.js';
import { encodeModel, INPUT, type Graph, type Op, type Value } from './onnx-model.js';

// Its threads load this script, which must not be bundled with the page's. In Node it finds its own files.
if (!import.meta.env.SSR) ort.env.wasm.wasmPaths = { mjs, wasm };

function running(graph: Graph): Workload {
  return ([input, ...weights]) => {
    const model = encodeModel(graph, input, weights);
    const loading = ort.InferenceSession.create(model, { executionProviders: ['wasm'] });
    const feeds = { [INPUT]: new ort.Tensor(input.data, input.shape) };
    return {
      async step(): Promise<Outputs> {
        const outputs = await (await loading).run(feeds);
        return Object.values(outputs).map(({ data }) => data as Float32Array);
      },
      dispose: (): void => void loading.then((session) => session.release()),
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

export const engine: Engine<OnnxRow> = {
  async start({ threads }): Promise<Placement> {
    ort.env.wasm.numThreads ??= threads;
    // The first session starts the runtime, which lowers the count to 1 if it cannot have threads.
    const one = { data: Float32Array.of(1), shape: [1, 1] };
    const trial = matmul([one, one]);
    await trial.step();
    trial.dispose();
    // In Node it leaves a global Worker behind, which jax-js takes for a browser's.
    if (import.meta.env.SSR) Reflect.deleteProperty(globalThis, 'Worker');
    return { threads: ort.env.wasm.numThreads };
  },
  workloads: {
    'small-matmul': matmul,
    matmul,
    gelu: running(gelu),
    softmax: running((op, x) => op('Softmax', [x])),
    'infer-mlp': running(mlp),
    'infer-cnn': ([images, ...weights]) => running(cnn)(channelsFirst(images, weights)),
  },
};
