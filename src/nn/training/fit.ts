// The training loop, as its user sees it.

import { checking } from '../../core/naming-errors.js';
import type { Tensor } from '../../core/tensor.js';
import { checkFunction, integerOf, optionsOf } from '../../protocol/arguments.js';
import { invalid, show } from '../../protocol/status.js';
import { Optimizer } from '../optimizer.js';
import type { Data } from './data.js';
import type { EarlyStoppingOptions } from './early-stopping.js';
import { EVALUATE_OPTIONS, type EvaluateOptions } from './evaluate.js';
import { checkTrainable, type Scores, type Trainable } from './pass.js';
import { TrainingRun, type RunOptions } from './run.js';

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

export interface ResumeReport {
  /** The step that comes next. Those since the checkpoint are run and reported again. */
  readonly epoch: number;
  readonly step: number;
  /** How the loss of the engine showed. */
  readonly error: Error;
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
  /**
   * The seconds between the checkpoints that it keeps in the page's memory, to go on from if the engine is lost. The default
   * is 5, or more for a model so large that they would take 1% of the time. With `false` it keeps none, and a loss rejects.
   * That is the default for a language model, since a checkpoint holds its frozen weights too.
   */
  readonly checkpointEvery?: number | false;
  /** Is called in the new engine, before the run goes on. Make again here any tensors that a function for the data uses. */
  readonly onResume?: (report: ResumeReport) => unknown;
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
  'checkpointEvery',
  'onResume',
] as const;

function checkedOptions(options: RunOptions): RunOptions {
  const { optimizer, ...rest } = optionsOf(options, FIT_OPTIONS);
  if (!(optimizer instanceof Optimizer))
    throw invalid(`optimizer must be one such as adam(), not ${show(optimizer)}`);
  if (rest.epochs !== Infinity) integerOf('epochs', rest.epochs ?? 1, 0);
  integerOf('initialEpoch', rest.initialEpoch ?? 0, 0);
  const { checkpointEvery = false } = rest;
  if (checkpointEvery !== false && !(typeof checkpointEvery === 'number' && checkpointEvery >= 0))
    throw invalid(`checkpointEvery must be a number of seconds or false, not ${show(checkpointEvery)}`);
  for (const name of ['onStep', 'onEpoch', 'onResume'] as const)
    if (rest[name]) checking(name, () => checkFunction(rest[name]));
  return { optimizer, ...rest };
}

/**
 * Trains a model with one jitted step for each batch, so the page stays free. A loss that is not finite
 * rejects, and its step changes nothing. If the engine is lost, it goes on from its last checkpoint in a new one.
 */
export function fit<Output = Tensor, Targets = Tensor, Metric extends string = never>(
  model: Trainable<never, Output>,
  data: Data,
  options: FitOptions<Output, Targets, Metric>,
): Training<Metric> {
  let run: TrainingRun | undefined;
  const train = async (): Promise<EpochReport[]> => {
    run = checking('fit', () => {
      checkTrainable(model);
      return new TrainingRun(model, data, checkedOptions(options as unknown as RunOptions));
    });
    return run.toEnd();
  };
  return Object.assign(train() as Promise<EpochReport<Metric>[]>, {
    pause: () => run?.control.pause(),
    resume: () => run?.control.resume(),
  });
}
