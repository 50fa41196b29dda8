// Text and chats as token ids, by Hugging Face's libraries.

import { Template } from '@huggingface/jinja';
import { Tokenizer as Library } from '@huggingface/tokenizers';
import { checking } from '../core/naming-errors.js';
import { parsing } from '../io/errors.js';
import { isRecord } from '../io/weights/entry.js';
import { integersOf, listOf, optionsOf } from '../protocol/arguments.js';
import { GradwireError, invalid, messageOf, show } from '../protocol/status.js';

export interface ChatMessage {
  /** Such as `'system'`, `'user'` or `'assistant'`. */
  readonly role: string;
  readonly content: string;
}

export interface ChatOptions {
  /** More variables for the model's chat template, such as Qwen3's `{ enable_thinking: false }`. */
  readonly template?: Readonly<Record<string, unknown>>;
}

/** What `tokenizer_config.json` says, as far as it matters here. */
export interface ChatFormat {
  readonly template: string | undefined;
  /** Such as `bos_token`. Templates name them. */
  readonly specialTokens: Readonly<Record<string, string | undefined>>;
}

function checkedMessages(messages: readonly ChatMessage[]): ChatMessage[] {
  const list = listOf('the messages', messages);
  const isMessage = (each: unknown): boolean =>
    isRecord(each) &&
    typeof each.role === 'string' &&
    (typeof each.content === 'string' || 'tool_calls' in each);
  const odd = list.findIndex((each) => !isMessage(each));
  if (odd >= 0)
    throw invalid(`message ${odd} must be { role, content } with two strings, not ${show(list[odd])}`);
  return list;
}

export class Tokenizer {
  readonly #library: Library;
  readonly #format: ChatFormat;
  #template?: Template;

  /** @internal `definition` is what a `tokenizer.json` holds. */
  constructor(definition: unknown, format: ChatFormat) {
    this.#library = parsing('the tokenizer', () => new Library(definition as object, {}));
    this.#format = format;
  }

  /** The ids of a text, with the special tokens that the model wants around one, such as its start. */
  encode(text: string): number[] {
    if (typeof text !== 'string') throw invalid(`encode: expected a string, not ${show(text)}`);
    return this.#library.encode(text).ids;
  }

  /** The ids of a chat in the model's template. Unless it ends with a reply, they end with the start of one. */
  encodeChat(messages: readonly ChatMessage[], options?: ChatOptions | null): number[] {
    return checking('encodeChat', () => {
      const { template } = optionsOf(options, ['template']);
      return this.idsOfChat(messages, checkedMessages(messages).at(-1)?.role !== 'assistant', template);
    });
  }

  /** @internal */
  idsOfChat(
    messages: readonly ChatMessage[],
    asksForReply: boolean,
    variables: ChatOptions['template'],
  ): number[] {
    const { template, specialTokens } = this.#format;
    if (!template)
      throw new GradwireError('FAILED_PRECONDITION', 'the model has no chat template. Give it text');
    const context = {
      ...specialTokens,
      ...variables,
      messages: checkedMessages(messages),
      add_generation_prompt: asksForReply,
    };
    let text;
    try {
      text = (this.#template ??= new Template(template)).render(context);
    } catch (error) {
      throw invalid(`the model's chat template failed: ${messageOf(error)}`);
    }
    return this.#library.encode(text, { add_special_tokens: false }).ids;
  }

  /** The text of some ids, without special tokens. */
  decode(ids: ArrayLike<number>): string {
    // A model may have more rows than its tokenizer has tokens.
    const known = checking('decode', () => integersOf('the ids', ids as number[], 0)).filter(
      (id) => this.#library.id_to_token(id) !== undefined,
    );
    return known.length > 0
      ? this.#library.decode(known, { skip_special_tokens: true, clean_up_tokenization_spaces: false })
      : '';
  }

  /** @internal The id of a token that has no text in a reply, such as `<|im_end|>`. */
  specialIdOf(token: string | undefined): number | undefined {
    return [...this.#library.get_added_tokens_decoder()].find(
      ([, { content, special }]) => special && content === token,
    )?.[0];
  }
}

export function needed(tokenizer: Tokenizer | undefined): Tokenizer {
  if (tokenizer) return tokenizer;
  throw new GradwireError(
    'FAILED_PRECONDITION',
    'the model has no tokenizer, so it takes only ids. A folder needs a tokenizer.json',
  );
}
