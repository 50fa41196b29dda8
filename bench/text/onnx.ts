// The model's products alone, as onnxruntime-web's MatMulNBits. With no attention and no norms, this flatters the peer.

import type { Trial } from '../engines/engine.js';
import type { Graph, Value, Weight } from '../engines/onnx-model.js';
import { engine, running } from '../engines/onnx.js';
import { RandomData } from '../workloads/data.js';
import type { Runner } from './runner.js';
import { matricesOf } from './shapes.js';

const BLOCK = 32;

export const run: Runner = async ({ shape, format, setup, promptLength, replyLength }) => {
  await engine.start(setup);
  const bits = format === 'q4_0' ? 4 : 8;
  const matrices = [
    ...Array.from({ length: shape.layers }, () => Object.values(matricesOf(shape))).flat(),
    [shape.vocabulary, shape.width],
  ];
  const weights = matrices.flatMap(([outputs, inputs]): Weight[] => [
    {
      data: new Uint8Array((outputs * inputs * bits) / 8).map(() => 256 * Math.random()),
      shape: [outputs, inputs / BLOCK, (BLOCK * bits) / 8],
    },
    {
      data: new Float32Array((outputs * inputs) / BLOCK).fill(2 ** (-3 - bits)),
      shape: [outputs, inputs / BLOCK],
    },
  ]);
  const graph: Graph = (op, input, ...values) => {
    let index = 0;
    const product = (x: Value): Value => {
      const [N, K] = matrices[index];
      const attributes = { N, K, bits, block_size: BLOCK };
      return op('com.microsoft:MatMulNBits', [x, values[2 * index], values[2 * index++ + 1]], attributes);
    };
    let x = input;
    for (let layer = 0; layer < shape.layers; layer++) {
      const [queries, keys, held] = [product(x), product(x), product(x)];
      // These only tie the products together, and work because the keys are as wide as the model.
      x = op('Tanh', [op('Add', [product(queries), op('Add', [keys, held])])]);
      x = product(op('Mul', [product(x), product(x)]));
    }
    return product(op('ReduceMax', [x], { axes: [0] }));
  };
  const started = async (rows: number): Promise<Trial> => {
    const trial = running(graph)([new RandomData().uniform([rows, shape.width]), ...weights]);
    // The runtime makes only one session at a time.
    await trial.step();
    return trial;
  };
  const [reading, decoding] = [await started(promptLength), await started(1)];
  return async () => {
    const start = performance.now();
    await reading.step();
    const middle = performance.now();
    for (let i = 1; i < replyLength; i++) await decoding.step();
    return {
      prompt: (1000 * promptLength) / (middle - start),
      decoding: (1000 * (replyLength - 1)) / (performance.now() - middle),
    };
  };
};
