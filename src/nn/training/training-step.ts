// One step of `fit`.

import { Tensor } from '../../core/tensor.js';
import { keep } from '../../core/tidy.js';
import { GradwireError } from '../../protocol/status.js';
import type { Optimizer } from '../optimizer.js';
import type { Tensors } from './data.js';
import { joinedScores, microBatchesOf, weightOf } from './micro-batches.js';
import { scoreOf, stepOf, type Objectives, type Score, type Step, type Trainable } from './pass.js';

export function trainingStep(
  model: Trainable<never, unknown>,
  objectives: Objectives,
  optimizer: Optimizer,
  microBatchSize: number | undefined,
): Step {
  return stepOf('fit', (batch) => {
    const [variables, parts] = [model.parameters(), microBatchesOf(batch, microBatchSize)];
    const ofParts: Score[][] = [];
    const forward = ({ x, y }: Tensors): Tensor => {
      const outputs = model.call(x as never, { training: true });
      const scores = [...objectives].map((objective) => scoreOf(objective, y, outputs));
      for (const kept of scores.flatMap(({ mean, count }) => [mean, count]))
        if (kept instanceof Tensor) keep(kept);
      ofParts.push(scores);
      return scores[0].mean;
    };
    // This loss fails if the step is left out, for whatever cause.
    const mean = optimizer.minimizeMean(
      parts.map((part) => () => forward(part)),
      variables,
      (i) => weightOf(ofParts[i][0], parts[i]),
    );
    const scores = joinedScores(ofParts, parts);
    if (!Object.values(variables).some(({ trainable }) => trainable))
      throw new GradwireError('FAILED_PRECONDITION', 'fit: the model has no trainable variable');
    return scores.with(0, { ...scores[0], mean });
  });
}

/** Says which step the optimizer's guard left out. */
export function explained(error: unknown, epoch: number, step: number): unknown {
  const parts =
    error instanceof GradwireError && error.message.match(/^[^:]+: (.*)\. The step (was left out.*)/s);
  if (!parts) return error;
  return new GradwireError(
    error.code,
    `fit: ${parts[1]}, in step ${step} of epoch ${epoch}. That step ${parts[2]}`,
  );
}
