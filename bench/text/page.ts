// What the harness calls in Chromium.

import * as gw from 'gradwire';
import { answering } from '../suite/calls.js';
import { bandwidth, dispatchesPerToken, loraStep, run } from './gradwire.js';
import type { Job, Runner, Speeds } from './runner.js';

const RUNNERS = {
  Gradwire: run,
  wllama: async (job) => (await import('./wllama.js')).run(job),
  'onnxruntime-web': async (job) => (await import('./onnx.js')).run(job),
} satisfies Record<string, Runner>;

export type RunnerName = keyof typeof RUNNERS;

let reply: (prompt: string) => Promise<Speeds>;

const methods = {
  describe: gw.init,
  load: async (name: RunnerName, job: Job): Promise<void> => void (reply = await RUNNERS[name](job)),
  reply: (prompt: string) => reply(prompt),
  bandwidth,
  dispatchesPerToken,
  loraStep,
};

export type Page = typeof methods;

window.answer = answering(methods);
