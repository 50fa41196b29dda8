// What the harness calls in Chromium. It imports neither engine, so that their downloads are timed.

import type { DeviceInfo } from 'gradwire';
import type { Setup } from '../engines/engine.js';
import { answering } from '../suite/calls.js';
import { CASES } from './cases.js';
import type { Step } from './runner.js';

const RUNNERS = { Gradwire: () => import('./gradwire.js'), 'onnxruntime-web': () => import('./onnx.js') };

export type RunnerName = keyof typeof RUNNERS;

const SAMPLE_MS = 500;

let step: Step;

const methods = {
  describe: async (setup: Setup): Promise<DeviceInfo> => (await RUNNERS.Gradwire()).describe(setup),

  /** The first result, and the milliseconds from the import to it. */
  async start(name: RunnerName, url: string, model: string, setup: Setup): Promise<[number[], number]> {
    const start = performance.now();
    step = await (await RUNNERS[name]()).run(url, CASES[model], setup);
    const result = await step();
    const elapsed = performance.now() - start;
    return [Array.from(result.subarray(-10_000)), elapsed];
  },

  /** The mean milliseconds of a run. */
  async sample(): Promise<number> {
    const start = performance.now();
    let runs = 0;
    for (; performance.now() - start < SAMPLE_MS; runs++) await step();
    return (performance.now() - start) / runs;
  },
};

export type Page = typeof methods;

window.answer = answering(methods);
