import type { Setup } from '../engines/engine.js';
import type { Format, ModelShape } from './shapes.js';

export interface Job {
  readonly url: string;
  readonly shape: ModelShape;
  readonly format: Format;
  readonly setup: Setup;
  readonly promptLength: number;
  readonly replyLength: number;
}

/** In tokens a second. */
export interface Speeds {
  readonly prompt: number;
  readonly decoding: number;
}

/** Loads a model, and gives a function that answers a prompt of `promptLength` letters with it. */
export type Runner = (job: Job) => Promise<(prompt: string) => Promise<Speeds>>;
