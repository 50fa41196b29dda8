// One step of `fit`.

import { Tensor } from '../../core/tensor.js';
import { keep } from '../../core/tidy.js';
import { GradwireError } from '../../protocol/status.js';
import type { Optimizer } from '../optimizer.js';
import { scoreOf, stepOf, type Objectives, type Score, type Step, type Trainable } from './pass.js';

export function trainingStep(
  model: Trainable<never, unknown>,
  objectives: Objectives,
  optimizer: Optimizer,
): Step {
  return stepOf('fit', ({ x, y }) => {
    const variables = model.parameters();
    let scores!: Score[];
    const forward = (): Tensor => {
      const outputs = model.call(x as never, { training: true });
      scores = [...objectives].map((objective) => scoreOf(objective, y, outputs));
      for (const kept of scores.flatMap(({ mean, count }) => [mean, count]))
        if (kept instanceof Tensor) keep(kept);
      return scores[0].mean;
    };
    // This loss fails if the step is left out, for whatever cause.
    const mean = optimizer.minimize(forward, variables);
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
