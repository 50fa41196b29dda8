// The training loop.

import { checkFunction, integerOf, optionsOf } from '../../core/arguments.js';
import { checking } from '../../core/op.js';
import type { Tensor } from '../../core/tensor.js';
import { keep } from '../../core/tidy.js';
import { GradwireError, invalid, messageOf, show } from '../../protocol/status.js';
import { Optimizer } from '../optimizer.js';
import { Control } from './control.js';
import { feedOf, type Data, type Feed } from './data.js';
import { EarlyStopping, type EarlyStoppingOptions } from './early-stopping.js';
import { EVALUATE_OPTIONS, evaluationStep, type EvaluateOptions } from './evaluate.js';
import {
  checkTrainable,
  objectivesOf,
  runPass,
  scoreOf,
  stepOf,
  type Objectives,
  type Scores,
  type Step,
  type Trainable,
} from './pass.js';

export interface StepReport<Metric extends string = never> {
  /** Both count from 0, and `step` from the start of the epoch. */
  readonly epoch: number;
  readonly step: number;
  /** The steps in an epoch, which an iterable does not tell. */
  readonly steps: number | undefined;
  /** Of this batch, before its update. */
  readonly scores: Scores<Metric>;
}

export interface EpochReport<Metric extends string = never> {
  readonly epoch: number;
  /** The means over the epoch's batches. */
  readonly training: Scores<Metric>;
  readonly validation: Scores<Metric> | undefined;
}

export interface FitOptions<
  Output = Tensor,
  Targets = Tensor,
  Metric extends string = never,
> extends EvaluateOptions<Output, Targets, Metric> {
  readonly optimizer: Optimizer;
  /** The epoch to stop before. The default is 1, and it may be `Infinity`. */
  readonly epochs?: number;
  /** The epoch to start at, for a run that is resumed. */
  readonly initialEpoch?: number;
  /** For examples that are given all at once. The default is true. */
  readonly shuffle?: boolean;
  /** Is scored after each epoch. */
  readonly validation?: Data;
  /** Watches the loss of the validation, or without one that of the training. */
  readonly earlyStopping?: boolean | EarlyStoppingOptions;
  /** Training waits for what it returns. Up to two later steps are already under way. */
  readonly onStep?: (report: StepReport<NoInfer<Metric>>) => unknown;
  /** Training waits for what it returns, with no step under way, so this is the place to save a checkpoint. */
  readonly onEpoch?: (report: EpochReport<NoInfer<Metric>>) => unknown;
}

/** Resolves to the report of each epoch. */
export interface Training<Metric extends string = never> extends Promise<EpochReport<Metric>[]> {
  /** The steps under way still end. */
  pause(): void;
  resume(): void;
}

const FIT_OPTIONS = [
  ...EVALUATE_OPTIONS,
  'optimizer',
  'epochs',
  'initialEpoch',
  'shuffle',
  'validation',
  'earlyStopping',
  'onStep',
  'onEpoch',
] as const;

const CHECKED_LOSS = 'the loss of fit';

function trainingStep(model: Trainable<never, unknown>, objectives: Objectives, optimizer: Optimizer): Step {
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

function explained(error: unknown, epoch: number, step: number): unknown {
  const found = messageOf(error).split(`${CHECKED_LOSS}: found `)[1];
  if (found === undefined) return error;
  const advice =
    'That step was left out. Lower the learning rate, set globalClipNorm, or look for NaN in the data';
  return invalid(
    `fit: the loss is ${found}, which is not finite, in step ${step} of epoch ${epoch}. ${advice}`,
  );
}

type AnyOptions = FitOptions<unknown, unknown>;

function checkedOptions(options: AnyOptions): Partial<AnyOptions> & Pick<AnyOptions, 'optimizer'> {
  const { optimizer, ...rest } = optionsOf(options, FIT_OPTIONS);
  if (!(optimizer instanceof Optimizer))
    throw invalid(`optimizer must be one such as adam(), not ${show(optimizer)}`);
  if (rest.epochs !== Infinity) integerOf('epochs', rest.epochs ?? 1, 0);
  integerOf('initialEpoch', rest.initialEpoch ?? 0, 0);
  for (const name of ['onStep', 'onEpoch'] as const)
    if (rest[name]) checking(name, () => checkFunction(rest[name]));
  return { optimizer, ...rest };
}

async function train(
  model: Trainable<never, unknown>,
  data: Data,
  given: AnyOptions,
  started: (control: Control) => void,
): Promise<EpochReport[]> {
  const owned: { dispose(): void }[] = [];
  const own = <T extends Feed | Step | EarlyStopping>(part: T): T => (owned.push(part), part);
  try {
    const { options, control, objectives, feed, heldOut, stopping } = checking('fit', () => {
      checkTrainable(model);
      const options = checkedOptions(given);
      const { batchSize, validation, earlyStopping } = options;
      return {
        options,
        control: new Control(options.signal),
        objectives: objectivesOf(options.loss, options.metrics),
        feed: own(feedOf('data', data, batchSize, options.shuffle ?? true)),
        heldOut: validation && own(feedOf('validation', validation, batchSize)),
        stopping: earlyStopping
          ? own(new EarlyStopping(earlyStopping === true ? {} : earlyStopping))
          : undefined,
      };
    });
    started(control);
    const { optimizer, epochs = 1, initialEpoch = 0, onStep, onEpoch } = options;
    const [step, scoring] = [
      own(trainingStep(model, objectives, optimizer)),
      own(evaluationStep('fit', model, objectives)),
    ];
    // The caller may be inside a tidy or a tape, which must not see the first step.
    await Promise.resolve();

    const reports: EpochReport[] = [];
    for (let epoch = initialEpoch; epoch < epochs; epoch++) {
      let done = 0;
      const watch = async (read: Promise<Scores>): Promise<unknown> => {
        const scores = await read.catch((error) => Promise.reject(explained(error, epoch, done)));
        const report = { epoch, step: done++, steps: feed.length, scores };
        return onStep?.(report);
      };
      const training = await runPass({ batches: feed.batches(epoch), step, objectives, control, watch });
      const validation =
        heldOut && (await runPass({ batches: heldOut.batches(epoch), step: scoring, objectives, control }));
      reports.push({ epoch, training, validation });
      await control.unlessAborted(onEpoch?.({ epoch, training, validation }));
      if (stopping?.shouldStop((validation ?? training).loss, Object.values(model.parameters()))) break;
    }
    stopping?.restoreBest();
    return reports;
  } finally {
    for (const part of owned) part.dispose();
  }
}

/**
 * Trains a model with one jitted step for each batch, so the page stays free. A loss that is not finite
 * rejects, and its step changes nothing.
 */
export function fit<Output = Tensor, Targets = Tensor, Metric extends string = never>(
  model: Trainable<never, Output>,
  data: Data,
  options: FitOptions<Output, Targets, Metric>,
): Training<Metric> {
  let control: Control | undefined;
  const reports = train(model, data, options as unknown as AnyOptions, (started) => (control = started));
  return Object.assign(reports as Promise<EpochReport<Metric>[]>, {
    pause: () => control?.pause(),
    resume: () => control?.resume(),
  });
}
