// llama.cpp in WebAssembly, by its own clock.

import { Wllama } from '@wllama/wllama';
import wasm from '@wllama/wllama/esm/wasm/wllama.wasm?url';
import type { Runner } from './runner.js';

export const run: Runner = async ({ url, setup: { device, threads }, promptLength, replyLength }) => {
  const lines: string[] = [];
  const note = (...parts: unknown[]): void => void lines.push(parts.join(' '));
  const logger = { debug: note, log: note, warn: note, error: note };
  const wllama = new Wllama(
    { default: new URL(wasm, location.href).href },
    { logger, skipVersionCheck: true },
  );
  // It would fetch a build for older browsers from the internet.
  wllama.setCompat(null);
  const options = { n_threads: threads, n_ctx: 1024, n_gpu_layers: device === 'cpu' ? 0 : undefined };
  await wllama.loadModel([await (await fetch(url)).blob()], options);
  if (device === 'cpu' && wllama.getNumThreads() !== threads) throw new Error('it has other threads');
  if (device === 'webgpu' && !lines.some((line) => /WebGPU.* model buffer size/.test(line)))
    throw new Error('it does not take this adapter, and would run on the CPU');
  return async (prompt) => {
    const { timings } = await wllama.createCompletion({ prompt, max_tokens: replyLength, temperature: 0 });
    if (timings?.prompt_n !== promptLength) throw new Error(`it read ${timings?.prompt_n} tokens`);
    return { prompt: timings.prompt_per_second, decoding: timings.predicted_per_second };
  };
};
