// Runs a loaded model, and times it.

import * as gw from 'gradwire';
import type { Model } from 'gradwire/io';
import { medianTimeOf } from '../shared/timing.js';

export type Tensors = Record<string, gw.Tensor>;

/** `run` is quicker and has a gradient, but refuses a model in which a size depends on values. */
export async function run(model: Model, inputs: Tensors, signal: AbortSignal): Promise<Tensors> {
  try {
    return model.run(inputs);
  } catch (error) {
    if (!/runAsync/.test((error as Error).message)) throw error;
    return model.runAsync(inputs, { signal });
  }
}

/** The median milliseconds of a run, until its results are on the page. */
export const timeOf = (model: Model, inputs: Tensors, signal: AbortSignal): Promise<number> =>
  medianTimeOf(async () => {
    const outputs = await run(model, inputs, signal);
    await Promise.all(Object.values(outputs).map((output) => output.data())).finally(() =>
      gw.dispose(outputs),
    );
  }, signal);

export interface Summary {
  readonly name: string;
  readonly shape: readonly number[];
  /** The largest values, each with its place in the flattened output. */
  readonly largest: (readonly [index: number, value: number])[];
}

const MOST_LARGEST = 5;

export async function summarize(name: string, output: gw.Tensor): Promise<Summary> {
  const { shape, size, dtype } = output;
  const { values, indices } = await gw.read(() =>
    (dtype === 'complex64' ? output.abs() : output.toFloat()).flatten().topk(Math.min(MOST_LARGEST, size)),
  );
  return { name, shape, largest: Array.from(indices, (index, i) => [Number(index), Number(values[i])]) };
}
