// One call of `fit`: its epochs, and what it holds while they last.

import { draws } from '../../core/draws.js';
import { Variable } from '../../core/variable.js';
import type { Capture } from '../../trace/trace.js';
import { Control } from './control.js';
import { feedOf, type Data, type Feed } from './data.js';
import { EarlyStopping } from './early-stopping.js';
import { evaluationStep } from './evaluate.js';
import type { EpochReport, FitOptions } from './fit.js';
import { objectivesOf, runPass, type Objectives, type Scores, type Step, type Trainable } from './pass.js';
import { Recovery, type Position } from './recovery.js';
import { explained, trainingStep } from './training-step.js';

type AnyOptions = FitOptions<unknown, unknown>;
export type RunOptions = Partial<AnyOptions> & Pick<AnyOptions, 'optimizer'>;

export class TrainingRun {
  readonly control: Control;
  readonly #model: Trainable<never, unknown>;
  readonly #options: RunOptions;
  readonly #objectives: Objectives;
  readonly #stopping: EarlyStopping | undefined;
  readonly #feed: Feed;
  readonly #heldOut: Feed | undefined;
  readonly #step: Step;
  readonly #scoring: Step;
  #recovery: Recovery | undefined;
  #reports: EpochReport[] = [];

  constructor(model: Trainable<never, unknown>, data: Data, options: RunOptions) {
    const { optimizer, batchSize, microBatchSize, validation, earlyStopping } = options;
    [this.#model, this.#options] = [model, options];
    this.control = new Control(options.signal);
    this.#objectives = objectivesOf(options.loss, options.metrics);
    this.#stopping = earlyStopping
      ? new EarlyStopping(earlyStopping === true ? {} : earlyStopping)
      : undefined;
    this.#step = trainingStep(model, this.#objectives, optimizer, microBatchSize);
    this.#scoring = evaluationStep('fit', model, this.#objectives, microBatchSize);
    this.#feed = feedOf('data', data, batchSize, options.shuffle ?? true);
    try {
      this.#heldOut = validation && feedOf('validation', validation, batchSize);
    } catch (error) {
      this.#feed.dispose();
      throw error;
    }
  }

  async toEnd(): Promise<EpochReport[]> {
    const { optimizer, checkpointEvery = this.#model.checkpointEvery, onResume } = this.#options;
    try {
      // The caller may be inside a tidy or a tape, which must not see the first step.
      await Promise.resolve();
      if (checkpointEvery !== false && this.#feeds.every(({ sources }) => sources)) {
        const subject = { holdings: () => this.#holdings(), optimizer, stopping: this.#stopping };
        this.#recovery = new Recovery(subject, checkpointEvery);
      }
      for (
        let from: Position | undefined, error: unknown;
        ;
        from = await this.#recovery.resume(error, this.control)
      ) {
        try {
          if (from)
            await this.control.unlessAborted(
              onResume?.({ epoch: from.epoch, step: from.steps, error: error as Error }),
            );
          return await this.#epochs(from);
        } catch (thrown) {
          if (!this.#recovery) throw thrown;
          error = thrown;
        }
      }
    } finally {
      for (const part of [...this.#feeds, this.#step, this.#scoring, this.#stopping]) part?.dispose();
    }
  }

  get #feeds(): Feed[] {
    return this.#heldOut ? [this.#feed, this.#heldOut] : [this.#feed];
  }

  get #variables(): Variable[] {
    return Object.values(this.#model.parameters());
  }

  #holdings(): Capture[] {
    const data = this.#feeds.flatMap(({ sources }) => sources!).filter(({ isDisposed }) => !isDisposed);
    const ofData = data.map((tensor) => (tensor instanceof Variable ? tensor : tensor.handle));
    const { slots, counters } = this.#options.optimizer.state;
    const ofOptimizer = [...slots.values(), counters].flat();
    return [
      ...new Set([
        ...this.#variables,
        ...ofOptimizer,
        ...this.#step.captures,
        ...this.#scoring.captures,
        ...ofData,
      ]),
    ];
  }

  async #epochs(from: Position | undefined): Promise<EpochReport[]> {
    const { epochs = 1, initialEpoch = 0, onEpoch } = this.#options;
    const [control, objectives, step] = [this.control, this.#objectives, this.#scoring];
    const first = from?.epoch ?? initialEpoch;
    this.#reports = this.#reports.slice(0, first - initialEpoch);
    for (let epoch = first; epoch < epochs; epoch++) {
      const resumed = epoch === first ? from : undefined;
      // A step's loss is measured before its update, so an epoch's belongs to the weights that it starts with.
      if (!this.#heldOut && !resumed) this.#stopping?.measuring(this.#variables);
      const training = await this.#train(epoch, resumed);
      if (this.#heldOut) this.#stopping?.measuring(this.#variables);
      const batches = this.#heldOut?.batches(epoch);
      const validation = batches && (await runPass({ batches, step, objectives, control }));
      this.#reports.push({ epoch, training, validation });
      await control.unlessAborted(onEpoch?.({ epoch, training, validation }));
      if (this.#stopping?.shouldStop((validation ?? training).loss)) break;
    }
    this.#stopping?.restoreBest();
    return this.#reports;
  }

  #train(epoch: number, from: Position | undefined): Promise<Scores> {
    if (from) draws.stream = { ...from.streams[0] };
    const atStart = { ...draws.stream };
    let done = from?.steps ?? 0;
    return runPass({
      batches: this.#feed.batches(epoch),
      step: this.#step,
      objectives: this.#objectives,
      control: this.control,
      mayBurst: this.#feed.length !== undefined && !this.#options.onStep,
      from: from && { ...from, onReached: () => (draws.stream = { ...from.streams[1] }) },
      watch: async (read) => {
        const scores = await read.catch((error) => Promise.reject(explained(error, epoch, done)));
        // An abort does not wait for this read, so `fit` may have ended meanwhile.
        this.control.checkNotAborted();
        const report = { epoch, step: done++, steps: this.#feed.length, scores };
        return this.#options.onStep?.(report);
      },
      afterStep: (tally) =>
        this.#recovery?.afterStep(async () => {
          const streams = [atStart, { ...draws.stream }] as const;
          return { ...(await tally()), epoch, streams };
        }),
    });
  }
}
