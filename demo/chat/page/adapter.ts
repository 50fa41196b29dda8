// A model's fine-tuning: its curve, the replies before and after, and the adapter's files.

import { BlobWriter, Uint8ArrayReader, ZipWriter } from '@zip.js/zip.js/lib/zip-core.js';
import { files } from 'gradwire/io';
import { loadAdapter, saveAdapter, type LanguageModel } from 'gradwire/text';
import { byId, createElement, download, setText } from '../../shared/dom.js';
import { LearningCurve } from '../../shared/learning-curve.js';
import type { Exchange } from '../exchanges.js';
import { partThatFits, reply } from '../replies.js';
import { tune, unlearn, withoutAdapter } from '../tuning.js';
import { saved } from './saved.js';

interface Comparison {
  readonly prompt: string;
  before: string;
  after: string;
}

interface Tuning {
  /** PEFT's files, by name. */
  files?: Record<string, Uint8Array>;
  readonly losses: [epochs: number, loss: number][];
  readonly comparisons: Comparison[];
}

const SAVE_INTERVAL_MS = 5000;
const MOST_COMPARISONS = 6;

const curve = new LearningCurve(byId('loss-plot'), { epochs: 40, top: 1, formatTick: String });

function showComparison(comparison: Comparison): Record<'before' | 'after', HTMLElement> {
  const [before, after] = [comparison.before, comparison.after].map((text) =>
    createElement('dd', { dir: 'auto' }, text),
  );
  const side = (title: string, text: HTMLElement): HTMLElement =>
    createElement('div', {}, createElement('dt', {}, title), text);
  const heading = createElement('h3', { dir: 'auto' }, comparison.prompt);
  const sides = createElement('dl', {}, side('Before', before), side('After', after));
  byId('comparisons').prepend(createElement('li', {}, heading, sides));
  return { before, after };
}

export class Adapter {
  /** What it is saved as. */
  readonly name: string;
  readonly #model: LanguageModel;
  #tuning: Tuning = { losses: [], comparisons: [] };

  constructor(model: LanguageModel, modelId: string) {
    [this.#model, this.name] = [model, `adapter:${modelId}`];
  }

  get exists(): boolean {
    return this.#tuning.files !== undefined;
  }

  async restore(): Promise<void> {
    const found = await saved.value<Tuning>(this.name);
    if (found?.files) await loadAdapter(this.#model, found.files);
    else unlearn(this.#model);
    this.#tuning = found ?? { losses: [], comparisons: [] };
    this.#plot(0);
    byId('comparisons').replaceChildren();
    this.#tuning.comparisons.forEach(showComparison);
  }

  /** What it has learnt is saved even if it is stopped. */
  async train(exchanges: readonly Exchange[], epochs: number, signal: AbortSignal): Promise<void> {
    const { losses } = this.#tuning;
    const [earlier, stepsBefore] = [losses.at(-1)?.[0] ?? 0, losses.length];
    let saveDueAt = performance.now() + SAVE_INTERVAL_MS;
    saved.claim(this.name);
    this.#plot(epochs);
    const onLoss = async (done: number, loss: number): Promise<void> => {
      losses.push([earlier + done, loss]);
      this.#showLoss(earlier + done, loss);
      if (losses.length === stepsBefore + 1) this.#clearComparisons();
      if (performance.now() < saveDueAt) return;
      await this.#save();
      saveDueAt = performance.now() + SAVE_INTERVAL_MS;
    };
    await tune(this.#model, exchanges, { epochs, signal, onLoss }).catch((error) => {
      if (!signal.aborted) throw error;
    });
    if (losses.length > 0) await this.#save();
  }

  /** Both replies take the likeliest tokens, so that only the adapter makes them differ. */
  async compare(prompt: string, signal: AbortSignal): Promise<void> {
    const chat = partThatFits(this.#model, [{ role: 'user', content: prompt }]);
    const comparison = { prompt, before: '', after: '' };
    const cells = showComparison(comparison);
    const write = async (side: 'before' | 'after'): Promise<void> => {
      for await (const text of reply(this.#model, chat, 0, signal))
        cells[side].textContent = comparison[side] += text;
    };
    await write('after');
    await withoutAdapter(this.#model, () => write('before'));
    const { comparisons } = this.#tuning;
    if (comparisons.push(comparison) > MOST_COMPARISONS) comparisons.shift();
    await saved.setValue(this.name, this.#tuning);
  }

  async download(): Promise<void> {
    const zip = new ZipWriter(new BlobWriter(), { level: 0, useWebWorkers: false });
    for (const [name, bytes] of Object.entries(this.#tuning.files!))
      await zip.add(`adapter/${name}`, new Uint8ArrayReader(bytes));
    download('adapter.zip', await zip.close());
  }

  async #save(): Promise<void> {
    await saveAdapter('mem://adapter', this.#model);
    const names = ['adapter_config.json', 'adapter_model.safetensors'];
    const contents = names.map(async (name) => [name, await files.read(`mem://adapter/${name}`)]);
    this.#tuning.files = Object.fromEntries(await Promise.all(contents));
    await saved.setValue(this.name, this.#tuning);
  }

  /** They are of an adapter that has since changed. */
  #clearComparisons(): void {
    this.#tuning.comparisons.length = 0;
    byId('comparisons').replaceChildren();
  }

  #plot(moreEpochs: number): void {
    const { losses } = this.#tuning;
    curve.clear(
      Math.ceil(losses.at(-1)?.[0] ?? 0) + moreEpochs || byId<HTMLInputElement>('epochs').valueAsNumber || 1,
    );
    setText('loss', '');
    for (const [epochs, loss] of losses) this.#showLoss(epochs, loss);
  }

  #showLoss(epochs: number, loss: number): void {
    curve.add(epochs, loss, undefined);
    setText('loss', `Loss ${loss.toFixed(3)} in epoch ${Math.ceil(epochs)}`);
  }
}
