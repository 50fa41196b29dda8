// Fine-tunes with LoRA: the model is frozen, and two thin matrices learn beside each of its projections.

import * as gw from 'gradwire';
import * as nn from 'gradwire/nn';
import { addLora, type LanguageModel } from 'gradwire/text';
import type { Exchange } from './exchanges.js';
import { promptOf, template } from './replies.js';

const TARGETS = ['q', 'k', 'v', 'o', 'gate', 'up', 'down'].map((name) => `${name}_proj`);
const [BATCH_SIZE, LONGEST_EXAMPLE] = [4, 512];

/** The second matrix of each pair. It starts at zero, where the adapter changes nothing. */
const secondFactors = (model: LanguageModel): gw.Variable[] =>
  Object.entries(model.parameters()).flatMap(([path, variable]) => (path.endsWith('.B') ? [variable] : []));

export function unlearn(model: LanguageModel): void {
  gw.tidy(() => secondFactors(model).forEach((factor) => factor.assign(factor.zerosLike())));
}

export interface TuningOptions {
  readonly epochs: number;
  readonly signal: AbortSignal;
  /** Gets the epochs that are done, with a fraction. */
  readonly onLoss: (epochs: number, loss: number) => unknown;
}

/** Goes on from the adapter that the model has, if any. */
export async function tune(
  model: LanguageModel,
  exchanges: readonly Exchange[],
  { epochs, signal, onLoss }: TuningOptions,
): Promise<void> {
  const chats = exchanges.map(({ prompt, reply }) =>
    promptOf(model, [
      { role: 'user', content: prompt },
      { role: 'assistant', content: reply },
    ]),
  );
  const { width, contextLength } = model.architecture;
  const examples = model.examples(chats, { template, maxLength: Math.min(LONGEST_EXAMPLE, contextLength) });
  if (secondFactors(model).length === 0) addLora(model, { rank: 8, targets: TARGETS });

  // A wider model needs smaller steps.
  const optimizer = nn.adamW({ learningRate: Math.min(0.005, 0.4 / width), globalClipNorm: 1 });
  const steps = Math.ceil(examples.x.length / BATCH_SIZE);
  try {
    await nn.fit(model, examples, {
      loss: nn.losses.crossEntropy,
      optimizer,
      epochs,
      batchSize: BATCH_SIZE,
      microBatchSize: width > 512 ? 1 : BATCH_SIZE,
      signal,
      onStep: ({ epoch, step, scores }) => onLoss(epoch + (step + 1) / steps, scores.loss),
    });
  } finally {
    optimizer.dispose();
  }
}

/** Runs `work` on the model as it was before any fine-tuning. */
export async function withoutAdapter(model: LanguageModel, work: () => Promise<void>): Promise<void> {
  const factors = secondFactors(model);
  const learnt = factors.map((factor) => factor.clone());
  unlearn(model);
  try {
    await work();
  } finally {
    factors.forEach((factor, i) => factor.assign(learnt[i]));
    gw.dispose(learnt);
  }
}
