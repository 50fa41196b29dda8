// One model and its training, shown on the page and saved as it goes.

import crc32 from 'crc-32';
import { restoreCheckpoint, saveCheckpoint } from 'gradwire/io';
import type * as nn from 'gradwire/nn';
import type { Corpus } from '../corpus.js';
import { Gpt } from '../model.js';
import { createOptimizer, startOf, STEPS, train } from '../training.js';
import { Writer } from '../writer.js';
import { showHistory, type History } from './dashboard.js';
import { saved } from './saved.js';

const SAMPLE = { length: 120, temperature: 0.7 };
const SAVE_INTERVAL_MS = 1000;

/** Each text has its own save. */
export const saveNameOf = ({ tokens, alphabet }: Corpus): string =>
  `${crc32.buf(new Uint8Array(tokens.buffer), crc32.str(alphabet.join(''))) >>> 0}.safetensors`;

export class Run {
  readonly #name: string;
  readonly #model: Gpt;
  readonly #optimizer = createOptimizer();
  #writer: Writer;
  #history: History = { losses: [], epochs: [], seconds: 0, isStopped: false };
  #isDisposed = false;

  constructor(readonly corpus: Corpus) {
    this.#name = saveNameOf(corpus);
    this.#model = new Gpt(corpus.alphabet.length);
    this.#writer = new Writer(this.#model);
  }

  get parameterCount(): number {
    return Object.values(this.#model.parameters()).reduce((sum, { size }) => sum + size, 0);
  }

  get state(): 'Done' | 'Stopped' | 'Paused' {
    if (this.#history.losses.length >= STEPS) return 'Done';
    return this.#history.isStopped ? 'Stopped' : 'Paused';
  }

  /** Takes up the saved run of its text, and gives false if there is none. */
  async restore(): Promise<boolean> {
    const found = await saved.read(this.#name, (uri) => restoreCheckpoint(uri, this.#trained));
    if (found) showHistory((this.#history = JSON.parse(found.metadata.history) as History));
    return found !== undefined;
  }

  /** Trains to the end, or until `signal` is aborted. Either way, the run is then saved. */
  async train(signal: AbortSignal): Promise<void> {
    const history = this.#history;
    const first = history.losses.length;
    const startedAt = performance.now() - 1000 * history.seconds;
    let saveDueAt = 0;
    saved.claim(this.#name);

    const onStep = async ({ epoch, step, scores }: nn.StepReport): Promise<void> => {
      // After a lost device, the steps since fit's checkpoint are repeated.
      if (startOf(epoch, first) + step < history.losses.length) return;
      history.losses.push(scores.loss);
      history.seconds = (performance.now() - startedAt) / 1000;
      showHistory(history);
      if (performance.now() < saveDueAt) return;
      await this.#save();
      saveDueAt = performance.now() + SAVE_INTERVAL_MS;
    };
    const onEpoch = async ({ epoch, validation }: nn.EpochReport): Promise<void> => {
      if (history.epochs.some((each) => each.epoch === epoch)) return;
      let sample = this.corpus.opening;
      for await (const stretch of this.write(sample, SAMPLE.length, SAMPLE.temperature)) sample += stretch;
      if (signal.aborted) return;
      history.epochs.push({ epoch, testLoss: validation!.loss, sample });
      showHistory(history);
    };
    const onResume = (): void => {
      this.#writer.dispose();
      this.#writer = new Writer(this.#model);
    };

    const options = { signal, onStep, onEpoch, onResume };
    await train(this.#model, this.#optimizer, this.corpus.tokens, first, options).catch((error) => {
      if (!signal.aborted) throw error;
    });
    await this.#save();
  }

  /** Ends early if the run is disposed. */
  async *write(prompt: string, count: number, temperature: number): AsyncGenerator<string> {
    for await (const tokens of this.#writer.write(this.corpus.encode(prompt), count, temperature)) {
      yield this.corpus.decode(tokens);
      if (this.#isDisposed) return;
    }
  }

  /** Ends the run for good. The model can still write. */
  stop(): Promise<void> {
    this.#history.isStopped = true;
    return this.#save();
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const part of [this.#writer, this.#optimizer, this.#model]) part.dispose();
  }

  get #trained(): Parameters<typeof restoreCheckpoint>[1] {
    return { variables: this.#model.parameters(), optimizer: this.#optimizer };
  }

  #save(): Promise<void> {
    const metadata = { history: JSON.stringify(this.#history) };
    return saved.write(this.#name, (uri) => saveCheckpoint(uri, { ...this.#trained, metadata }));
  }
}
