import { checking } from '../../core/naming-errors.js';
import type { Tensor } from '../../core/tensor.js';
import { integerOf, optionsOf } from '../../protocol/arguments.js';
import { Control } from './control.js';
import { feedOf, type Data } from './data.js';
import { joinedScores, microBatchesOf } from './micro-batches.js';
import {
  checkTrainable,
  objectivesOf,
  runPass,
  scoreOf,
  stepOf,
  type Objective,
  type Objectives,
  type Scores,
  type Step,
  type Trainable,
} from './pass.js';

export interface EvaluateOptions<Output = Tensor, Targets = Tensor, Metric extends string = never> {
  readonly loss: Objective<Output, Targets>;
  readonly metrics?: { readonly [Name in Metric]: Objective<Output, Targets> };
  /** For examples that are given all at once. The default is 32, and the last batch may be shorter. */
  readonly batchSize?: number;
  /** Runs each batch in parts of this many examples, which takes less memory. `fit` accumulates their gradients for one update. */
  readonly microBatchSize?: number;
  /** Aborting rejects with `CANCELLED`. */
  readonly signal?: AbortSignal;
}

export const EVALUATE_OPTIONS = ['loss', 'metrics', 'batchSize', 'microBatchSize', 'signal'] as const;

export function evaluationStep(
  name: string,
  model: Trainable<never, unknown>,
  objectives: Objectives,
  microBatchSize: number | undefined,
): Step {
  integerOf('microBatchSize', microBatchSize ?? 1, 1);
  return stepOf(name, (batch) => {
    const parts = microBatchesOf(batch, microBatchSize);
    const scores = parts.map(({ x, y }) => {
      const outputs = model.call(x as never, { training: false });
      return [...objectives].map((objective) => scoreOf(objective, y, outputs));
    });
    return joinedScores(scores, parts);
  });
}

/** The loss and the metrics of a model on some data, which change nothing. */
export async function evaluate<Output = Tensor, Targets = Tensor, Metric extends string = never>(
  model: Trainable<never, Output>,
  data: Data,
  options: EvaluateOptions<Output, Targets, Metric>,
): Promise<Scores<Metric>> {
  const [objectives, step, control, feed] = checking('evaluate', () => {
    const { loss, metrics, batchSize, microBatchSize, signal } = optionsOf(options, EVALUATE_OPTIONS);
    checkTrainable(model);
    const objectives = objectivesOf(loss, metrics);
    const step = evaluationStep('evaluate', model, objectives, microBatchSize);
    return [objectives, step, new Control(signal), feedOf('data', data, batchSize)] as const;
  });
  try {
    return (await runPass({ batches: feed.batches(0), step, objectives, control })) as Scores<Metric>;
  } finally {
    step.dispose();
    feed.dispose();
  }
}
