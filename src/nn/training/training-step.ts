// One step of `fit`, which changes nothing if its loss is not finite.

import type { Tensor } from '../../core/tensor.js';
import { keep } from '../../core/tidy.js';
import { GradwireError, invalid, messageOf } from '../../protocol/status.js';
import type { Optimizer } from '../optimizer.js';
import { scoreOf, stepOf, type Objectives, type Step, type Trainable } from './pass.js';

const CHECKED_LOSS = 'the loss of fit';

export function trainingStep(
  model: Trainable<never, unknown>,
  objectives: Objectives,
  optimizer: Optimizer,
): Step {
  const [ofLoss, ...metrics] = objectives;
  return stepOf('fit', ({ x, y }) => {
    const variables = Object.values(model.parameters());
    if (!variables.some(({ trainable }) => trainable))
      throw new GradwireError('FAILED_PRECONDITION', 'fit: the model has no trainable variable');
    let scores!: Tensor[];
    const guardedLoss = (): Tensor => {
      const outputs = model.call(x as never, { training: true });
      const loss = scoreOf(ofLoss, y, outputs);
      const checked = loss.stopGradient().checkNumerics(CHECKED_LOSS);
      scores = [checked, ...metrics.map((metric) => scoreOf(metric, y, outputs))].map(keep);
      // Every gradient then depends on the check, so a loss that is not finite updates nothing.
      return loss.mul(checked.mul(0).add(1));
    };
    optimizer.minimize(guardedLoss, variables);
    return scores;
  });
}

export function explained(error: unknown, epoch: number, step: number): unknown {
  const found = messageOf(error).split(`${CHECKED_LOSS}: found `)[1];
  if (found === undefined) return error;
  const advice =
    'That step was left out. Lower the learning rate, set globalClipNorm, or look for NaN in the data';
  return invalid(
    `fit: the loss is ${found}, which is not finite, in step ${step} of epoch ${epoch}. ${advice}`,
  );
}
