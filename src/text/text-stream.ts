// Turns ids into text as they come. It holds back half a character, and what may turn out to be the start of a stop.

import type { Tokenizer } from './tokenizer.js';

export interface Token {
  readonly id: number;
  /** What this token adds to the reply. It is empty while a character is incomplete, and without a tokenizer. */
  readonly text: string;
}

/** What a decoder gives for bytes that are no whole character. */
const REPLACEMENT = '\uFFFD';

export class TextStream {
  /** Whether one of the stops has come. */
  hasStopped = false;

  /** The ids of the last piece of text, and those after it. A token may start with a space only where it follows another. */
  #ids: number[];
  #decodedCount: number;
  /** Text that has not been given out, and the token that waits to learn whether it is the last and so carries that text. */
  #held = '';
  #waiting?: Token;
  readonly #tokenizer: Tokenizer | undefined;
  readonly #stops: readonly string[];

  /** `before` are ids that the text continues. */
  constructor(tokenizer: Tokenizer | undefined, stops: readonly string[], before: readonly number[]) {
    [this.#tokenizer, this.#stops] = [tokenizer, stops];
    this.#ids = this.#decode(before).endsWith(REPLACEMENT) ? [] : [...before];
    this.#decodedCount = this.#ids.length;
  }

  *push(id: number): Iterable<Token> {
    if (this.#waiting) yield this.#waiting;
    this.#waiting = undefined;
    this.#ids.push(id);
    const added = this.#undecoded();
    const isWhole = !added.endsWith(REPLACEMENT);
    if (isWhole && added) {
      this.#ids = this.#ids.slice(this.#decodedCount);
      this.#decodedCount = this.#ids.length;
      this.#held += added;
    }
    const token = { id, text: this.#release() };
    if (this.hasStopped || (isWhole && !this.#held)) yield token;
    else this.#waiting = token;
  }

  /** Gives out all that is left. */
  *end(): Iterable<Token> {
    if (this.#waiting) yield { ...this.#waiting, text: this.#waiting.text + this.#held + this.#undecoded() };
    this.#waiting = undefined;
  }

  #decode(ids: readonly number[]): string {
    return this.#tokenizer?.decode(ids) ?? '';
  }

  #undecoded(): string {
    return this.#decode(this.#ids).slice(this.#decode(this.#ids.slice(0, this.#decodedCount)).length);
  }

  /** Takes the held text up to a stop, or up to an end that one starts with. */
  #release(): string {
    const held = this.#held;
    const found = this.#stops.map((stop) => held.indexOf(stop)).filter((at) => at >= 0);
    this.hasStopped = found.length > 0;
    let end = this.hasStopped ? Math.min(...found) : 0;
    while (
      !this.hasStopped &&
      end < held.length &&
      !this.#stops.some((stop) => stop.startsWith(held.slice(end)))
    )
      end++;
    this.#held = held.slice(end);
    return held.slice(0, end);
  }
}
