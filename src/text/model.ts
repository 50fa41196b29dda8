// A language model as its user sees it.

import { checking, named } from '../core/naming-errors.js';
import { asIndices, checkRank, type TensorLike } from '../core/operands.js';
import type { Tensor } from '../core/tensor.js';
import { tidy } from '../core/tidy.js';
import { hasCode } from '../io/errors.js';
import { countedMean, labelsFor } from '../nn/labels.js';
import { Module, type CallOptions } from '../nn/module.js';
import { lossesInParts, projections, type Projection } from '../nn/projections.js';
import type { DType } from '../protocol/dtype.js';
import { GradwireError, invalid, show } from '../protocol/status.js';
import type { Architecture } from './architecture.js';
import { Decoder } from './decoder.js';
import { examplesOf, IGNORED, type ExampleOptions, type TokenExamples } from './examples.js';
import { generateIds, requestOf, type GenerateOptions, type Prompt } from './generate.js';
import { below, Linear, type Weights } from './layers.js';
import { Session } from './session.js';
import { TextStream, type Token } from './text-stream.js';
import { needed, type ChatMessage, type Tokenizer } from './tokenizer.js';

export interface ModelParts {
  readonly architecture: Architecture;
  readonly weights: Weights;
  readonly tokenizer: Tokenizer | undefined;
  /** The tokens with which the model ends a reply. The first ends a text too. */
  readonly endIds: readonly number[];
  readonly cacheDtype: DType;
  readonly recompute: boolean;
}

/** How many of a prompt's last tokens the text of its continuation may depend on: a character has up to four bytes. */
const CONTEXT_OF_TEXT = 4;

export class LanguageModel extends Module<TensorLike> {
  readonly model: Decoder;
  readonly lm_head: Linear;
  /** @internal */
  readonly checkpointEvery = false;
  readonly #parts: Omit<ModelParts, 'weights'>;
  /** Every session that is not disposed, and the one among them that no generation is using. */
  readonly #sessions = new Set<Session>();
  #idle?: Session;

  /** @internal */
  constructor({ weights, ...parts }: ModelParts) {
    super();
    this.#parts = parts;
    this.model = new Decoder(parts.architecture, below(weights, 'model'));
    this.lm_head = new Linear(below(weights, parts.architecture.isTied ? 'model.embed_tokens' : 'lm_head'));
  }

  get architecture(): Architecture {
    return this.#parts.architecture;
  }

  /** A model whose source had none works on ids. */
  get tokenizer(): Tokenizer | undefined {
    return this.#parts.tokenizer;
  }

  /** @internal */
  override get callOptions(): readonly string[] {
    return ['training'];
  }

  /** Takes ids of shape [batch, tokens], and gives the logits of each one's successor. */
  protected forward(ids: TensorLike, options: CallOptions): Tensor {
    const features = this.#features(ids, options);
    const projection = this.#projection(options);
    const logits = projection.project(features);
    projections.set(logits.handle, { ...projection, features: features.handle, ignoreLabel: IGNORED });
    return logits;
  }

  /** The mean cross-entropy of the labels that are not -100, for a loop of your own. It never holds all the logits. */
  loss(ids: TensorLike, labels: TensorLike): Tensor {
    const compute = (): Tensor => {
      const features = this.#features(ids, { training: true });
      const counted = labelsFor(asIndices(labels, 'labels'), features, 'features', IGNORED);
      return countedMean(
        lossesInParts(counted.labels, features, this.#projection({ training: true }), IGNORED),
        counted.isCounted,
      );
    };
    return checking('loss', () => tidy(compute));
  }

  /** Tokenizes texts and chats for `fit`. Of a chat, only the assistant's replies count in the loss. */
  examples(
    examples: readonly (string | readonly ChatMessage[])[],
    options?: ExampleOptions | null,
  ): TokenExamples {
    const limits = { contextLength: this.architecture.contextLength, endId: this.#parts.endIds.at(0) };
    return checking('examples', () => examplesOf(examples, options, needed(this.tokenizer), limits));
  }

  /** Streams the tokens that follow a prompt. What the prompt shares with the last one and its reply is not read again. */
  async *generate(prompt: Prompt, options?: GenerateOptions | null): AsyncGenerator<Token, void> {
    const request = checking('generate', () => requestOf(prompt, options, this.architecture, this.tokenizer));
    const stream = new TextStream(
      this.tokenizer,
      request.stopTexts,
      request.isChat ? [] : request.ids.slice(-CONTEXT_OF_TEXT),
    );
    // A special token has no text in a reply, so one that is named as a stop goes by its id.
    const stopIds = new Set([
      ...this.#parts.endIds,
      ...request.stopIds,
      ...request.stopTexts.map((text) => this.tokenizer!.specialIdOf(text)),
    ]);
    const session = checking('generate', () => this.#takeSession());
    let isSound = true;
    try {
      for await (const id of generateIds(session, request)) {
        if (stopIds.has(id)) break;
        yield* stream.push(id);
        if (stream.hasStopped) break;
      }
      yield* stream.end();
    } catch (error) {
      isSound = hasCode(error, 'CANCELLED') || hasCode(error, 'OUT_OF_RANGE');
      if (hasCode(error, 'OUT_OF_RANGE')) yield* stream.end();
      throw error instanceof GradwireError && !error.message.startsWith('generate')
        ? named('generate', error)
        : error;
    } finally {
      this.#discard(isSound ? this.#idle : session);
      if (this.#sessions.has(session)) this.#idle = session;
    }
  }

  /** Frees the keys and values of the last generation. */
  clearCache(): void {
    this.#discard(this.#idle);
  }

  /** Frees its weights and its caches. */
  override dispose(): void {
    for (const session of this.#sessions) this.#discard(session);
    super.dispose();
  }

  #features(given: TensorLike, { training }: CallOptions): Tensor {
    const ids = checkRank('the ids', asIndices(given, 'ids'), 2);
    if (ids.size === 0) throw invalid(`the ids of shape ${show(ids.shape)} are empty`);
    return this.model.call(ids, { training, recomputes: training && this.#parts.recompute });
  }

  #projection({ training }: CallOptions): Projection {
    return {
      classes: this.architecture.vocabulary,
      project: (features) => this.lm_head.call(features, { training }),
    };
  }

  /** Generations that overlap have a session each. */
  #takeSession(): Session {
    if (this.#idle?.isStale) this.clearCache();
    const session = this.#idle ?? new Session(this, this.#parts.cacheDtype);
    this.#idle = undefined;
    this.#sessions.add(session);
    return session;
  }

  #discard(session: Session | undefined): void {
    if (session === this.#idle) this.#idle = undefined;
    if (session && this.#sessions.delete(session)) session.dispose();
  }
}
