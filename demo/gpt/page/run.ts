// One model, from its first step until another takes its place.

import type * as nn from 'gradwire/nn';
import type { Corpus } from '../corpus.js';
import { Gpt } from '../model.js';
import { STEPS_PER_EPOCH, train } from '../training.js';
import { Writer } from '../writer.js';

export interface RunEvents {
  onStep(report: nn.StepReport): void;
  onEpoch(report: nn.EpochReport, sample: string): void;
}

const SAMPLE = { length: 120, temperature: 0.7 };

export class Run {
  readonly training: nn.Training;
  readonly parameterCount: number;
  readonly #model: Gpt;
  #writer: Writer;
  readonly #stopping = new AbortController();
  #isDisposed = false;

  constructor(
    readonly corpus: Corpus,
    { onStep, onEpoch }: RunEvents,
  ) {
    this.#model = new Gpt(corpus.alphabet.length);
    this.#writer = new Writer(this.#model);
    this.parameterCount = Object.values(this.#model.parameters()).reduce((sum, { size }) => sum + size, 0);
    const { signal } = this.#stopping;
    // After a lost device, the steps since the checkpoint are repeated, and need not be shown again.
    let [stepsShown, epochsShown] = [0, 0];
    this.training = train(this.#model, corpus.tokens, {
      signal,
      onResume: () => {
        this.#writer.dispose();
        this.#writer = new Writer(this.#model);
      },
      onStep: (report) => {
        if (report.epoch * STEPS_PER_EPOCH + report.step < stepsShown) return;
        stepsShown++;
        onStep(report);
      },
      onEpoch: async (report) => {
        let sample = corpus.opening;
        for await (const stretch of this.write(sample, SAMPLE.length, SAMPLE.temperature)) sample += stretch;
        if (signal.aborted || report.epoch < epochsShown) return;
        epochsShown++;
        onEpoch(report, sample);
      },
    });
  }

  /** Ends early if the run is disposed. */
  async *write(prompt: string, count: number, temperature: number): AsyncGenerator<string> {
    for await (const tokens of this.#writer.write(this.corpus.encode(prompt), count, temperature)) {
      yield this.corpus.decode(tokens);
      if (this.#isDisposed) return;
    }
  }

  /** Ends the training. The model can still write. */
  stop(): void {
    this.#stopping.abort();
  }

  async dispose(): Promise<void> {
    this.#isDisposed = true;
    this.stop();
    await Promise.allSettled([this.training]);
    this.#writer.dispose();
    this.#model.dispose();
  }
}
