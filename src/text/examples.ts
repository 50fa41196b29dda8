// Turns texts and chats into the batches that `fit` takes.

import { integerOf, listOf, optionsOf } from '../protocol/arguments.js';
import { GradwireError, invalid } from '../protocol/status.js';
import type { ChatMessage, ChatOptions, Tokenizer } from './tokenizer.js';

/** The label of a token that does not count in the loss. It is the one that transformers uses. */
export const IGNORED = -100;

export interface ExampleOptions extends ChatOptions {
  /** A longer example is refused. The default is the model's context. */
  readonly maxLength?: number;
}

/** A row for each example: its tokens, and for each the next one, or -100 where that is not to be learnt. */
export interface TokenExamples {
  readonly x: Int32Array[];
  readonly y: Int32Array[];
}

interface Sequence {
  readonly ids: readonly number[];
  readonly labels: readonly number[];
}

function commonLength(a: readonly number[], b: readonly number[]): number {
  const first = a.findIndex((id, i) => id !== b[i]);
  return first < 0 ? a.length : first;
}

/** One sequence, or one for each reply where the template rewrites earlier turns, as Qwen3's drops their thoughts. */
function sequencesOfChat(
  messages: readonly ChatMessage[],
  tokenizer: Tokenizer,
  { template }: ChatOptions,
): Sequence[] {
  const sequences: Sequence[] = [];
  listOf('an example', messages).forEach((message, i) => {
    if (message?.role !== 'assistant') return;
    const ids = tokenizer.idsOfChat(messages.slice(0, i + 1), false, template);
    const start = i === 0 ? 1 : commonLength(tokenizer.idsOfChat(messages.slice(0, i), true, template), ids);
    const last = sequences.at(-1);
    const earlier = last && commonLength(last.ids, ids) === last.ids.length ? sequences.pop()!.labels : [];
    sequences.push({ ids, labels: ids.map((id, at) => (at >= start ? id : (earlier[at] ?? IGNORED))) });
  });
  return sequences;
}

export function examplesOf(
  given: readonly (string | readonly ChatMessage[])[],
  options: ExampleOptions | null | undefined,
  tokenizer: Tokenizer,
  { contextLength, endId }: { readonly contextLength: number; readonly endId: number | undefined },
): TokenExamples {
  const { maxLength = contextLength, template } = optionsOf(options, ['maxLength', 'template']);
  integerOf('maxLength', maxLength, 2);
  const sequences = listOf('the examples', given).flatMap((example, i) => {
    const ids = typeof example === 'string' && tokenizer.encode(example).concat(endId ?? []);
    const own = ids
      ? [{ ids, labels: ids }]
      : sequencesOfChat(example as readonly ChatMessage[], tokenizer, { template });
    if (!own.some(({ ids }) => ids.length > 1))
      throw invalid(`example ${i} has nothing to learn. A chat needs a message of the assistant`);
    const tooLong = own.find(({ ids }) => ids.length > maxLength);
    if (tooLong)
      throw new GradwireError(
        'OUT_OF_RANGE',
        `example ${i} has ${tooLong.ids.length} tokens, past the limit of ${maxLength}`,
      );
    return own;
  });
  if (sequences.length === 0) throw invalid('there are no examples');
  const length = sequences.reduce((longest, { ids }) => Math.max(longest, ids.length - 1), 0);
  const row = (values: readonly number[], padding: number): Int32Array =>
    Int32Array.from({ length }, (_, i) => values[i] ?? padding);
  return {
    x: sequences.map(({ ids }) => row(ids.slice(0, -1), 0)),
    y: sequences.map(({ labels }) => row(labels.slice(1), IGNORED)),
  };
}
