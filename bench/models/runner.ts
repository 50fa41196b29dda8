import type { Setup } from '../engines/engine.js';
import type { Case } from './cases.js';

/** Sends the inputs from the page, runs the model, and brings its first output back. */
export type Step = () => Promise<Float32Array>;

export type Runner = (url: string, model: Case, setup: Setup) => Promise<Step>;
