// The loop of generation. Each step takes the last one's token on the device, so the page reads ids while later steps run.

import type { Tensor } from '../core/tensor.js';
import { checkNotCancelled } from '../io/errors.js';
import {
  checkedSampling,
  sampleLogits,
  SAMPLING_OPTIONS,
  type SamplingOptions,
} from '../ops/sample-logits.js';
import { checkSignal, finiteOf, integerOf, integersOf, optionsOf } from '../protocol/arguments.js';
import { ABORTED, errorOf, GradwireError, invalid, show } from '../protocol/status.js';
import type { Architecture } from './architecture.js';
import { pieceLengthFor, type Session } from './session.js';
import { needed, type ChatMessage, type ChatOptions, type Tokenizer } from './tokenizer.js';

/** Text to continue, a chat to reply to, or token ids. */
export type Prompt = string | readonly ChatMessage[] | ArrayLike<number>;

export interface GenerateOptions extends SamplingOptions, ChatOptions {
  /** Makes the reply repeatable. */
  readonly seed?: number | string;
  /** Without it, generation goes on until the model ends its reply. */
  readonly maxTokens?: number;
  /** Texts and ids that end the reply, and are no part of it. */
  readonly stop?: string | number | readonly (string | number)[];
  /** Aborting throws `CANCELLED` at once. */
  readonly signal?: AbortSignal;
}

/** A call of `generate`, checked. */
export interface Request {
  readonly ids: readonly number[];
  readonly isChat: boolean;
  readonly maxTokens: number;
  readonly contextLength: number;
  readonly sampling: SamplingOptions;
  readonly stopIds: readonly number[];
  readonly stopTexts: readonly string[];
  readonly signal: AbortSignal | undefined;
}

const isChat = (prompt: Prompt): prompt is readonly ChatMessage[] =>
  Array.isArray(prompt) && typeof prompt[0] === 'object';

const contextIsFull = (cause: string, limit: number): GradwireError =>
  new GradwireError(
    'OUT_OF_RANGE',
    `${cause} the context of ${limit} tokens. Shorten the prompt, or set maxTokens`,
  );

export function requestOf(
  prompt: Prompt,
  options: GenerateOptions | null | undefined,
  { vocabulary, contextLength }: Architecture,
  tokenizer: Tokenizer | undefined,
): Request {
  const {
    maxTokens = Infinity,
    stop = [],
    signal,
    template,
    ...sampling
  } = optionsOf(options, [...SAMPLING_OPTIONS, 'maxTokens', 'stop', 'signal', 'template']);
  checkedSampling(sampling);
  if (typeof sampling.seed !== 'string') finiteOf('the seed', sampling.seed ?? 0);
  if (maxTokens !== Infinity) integerOf('maxTokens', maxTokens, 0);
  if (signal) checkSignal(signal);
  const stops = [stop].flat();
  const stopTexts = stops.filter((each) => typeof each === 'string');
  if (stopTexts.includes('')) throw invalid('an empty text cannot be a stop');
  if (stopTexts.length > 0) needed(tokenizer);

  const ids =
    typeof prompt === 'string'
      ? needed(tokenizer).encode(prompt)
      : isChat(prompt)
        ? needed(tokenizer).encodeChat(prompt, { template })
        : integersOf('a prompt that is no text and no chat', prompt as number[], 0);
  if (ids.length === 0) throw invalid('the prompt is empty');
  const odd = ids.find((id) => id >= vocabulary);
  if (odd !== undefined)
    throw invalid(`the id ${show(odd)} is out of range for a vocabulary of ${vocabulary}`);
  if (ids.length >= contextLength)
    throw contextIsFull(`a prompt of ${ids.length} tokens leaves no room in`, contextLength);
  const stopIds = integersOf(
    'stop',
    stops.filter((each) => typeof each !== 'string'),
    0,
  );
  return { ids, isChat: isChat(prompt), maxTokens, contextLength, sampling, stopIds, stopTexts, signal };
}

/** With more, a reply that ends would have wasted more steps. */
const STEPS_IN_FLIGHT = 2;

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  checkNotCancelled(signal);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(errorOf(ABORTED));
    signal?.addEventListener('abort', abort);
    void work.then(resolve, reject).then(() => signal?.removeEventListener('abort', abort));
  });
}

/** A read that nobody may come to await. */
function reading(value: Tensor): Promise<number> {
  const read = value.item();
  read.catch(() => {});
  return read;
}

/** Reads what the cache lacks of the prompt, and gives the logits after it. */
async function readPrompt(session: Session, { ids, signal }: Request): Promise<Tensor> {
  // The last token is always read again, since its logits were not kept.
  let position = ids.findIndex((id, i) => id !== session.ids[i] || i === ids.length - 1);
  session.reserve(ids.length);
  for (let earlier: Promise<unknown> = Promise.resolve(); ;) {
    const piece = ids.slice(position, position + pieceLengthFor(ids.length - position));
    const logits = session.feed(piece, position);
    session.ids = ids.slice(0, (position += piece.length));
    if (position === ids.length) return logits;
    const corner = session.run(() => logits.slice(0, 1));
    const done = reading(corner);
    [corner, logits].forEach((each) => each.dispose());
    // One piece is queued behind the one that runs, so that an abort leaves little to finish.
    await unlessAborted(earlier, signal);
    earlier = done;
  }
}

/** The ids of the reply, up to `maxTokens`. Whenever it stops, the session knows which tokens its cache holds. */
export async function* generateIds(session: Session, request: Request): AsyncGenerator<number, void> {
  const { ids, maxTokens, contextLength, sampling, signal } = request;
  const count = Math.min(maxTokens, contextLength - ids.length);
  const [known, inFlight] = [[...ids], [] as Promise<number>[]];
  const sample = (logits: Tensor, step: number): Tensor => {
    const seed = sampling.seed === undefined ? undefined : `${sampling.seed} ${step}`;
    const token = session.run(() => sampleLogits(logits.checkNumerics('the logits'), { ...sampling, seed }));
    logits.dispose();
    inFlight.push(reading(token));
    return token;
  };
  checkNotCancelled(signal);
  if (count === 0) return;
  let [latest, queued] = [sample(await readPrompt(session, request), 0), 1];
  try {
    while (inFlight.length > 0) {
      for (; queued < count && inFlight.length < STEPS_IN_FLIGHT; queued++) {
        const logits = session.feed(latest, ids.length + queued - 1);
        latest.dispose();
        latest = sample(logits, queued);
      }
      known.push(await unlessAborted(inFlight.shift()!, signal));
      yield known.at(-1)!;
    }
  } finally {
    latest.dispose();
    session.ids = known.slice(0, ids.length + queued - 1);
  }
  if (count < maxTokens) throw contextIsFull('the reply has filled', contextLength);
}
