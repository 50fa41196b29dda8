import type * as Ort from 'onnxruntime-web';
import { importRuntime } from '../engines/onnx-runtime.js';
import type { Runner } from './runner.js';

export const run: Runner = async (url, { inputs, state }, setup) => {
  const ort = await importRuntime(setup);
  const session = await ort.InferenceSession.create(url, {
    executionProviders: [setup.device === 'cpu' ? 'wasm' : setup.device],
    logSeverityLevel: 3,
  });
  const feeds: Record<string, Ort.Tensor> = Object.fromEntries(
    Object.entries(inputs()).map(([name, { data, shape }]) => [name, new ort.Tensor(data, shape)]),
  );
  return async () => {
    const outputs = await session.run(feeds);
    if (state) feeds[state[1]] = outputs[state[0]];
    return outputs[session.outputNames[0]].data as Float32Array;
  };
};
