// A text as tokens. A token is a Unicode code point, numbered by its first appearance.

import { formatCount } from '../shared/format.js';

export const LIMITS = { shortest: 1_000, longest: 1_000_000, alphabet: 5_000 };

/** No encoding takes more than four bytes for a character or for a BOM. */
export const LARGEST_FILE_BYTES = 4 * (LIMITS.longest + 1);

const MOST_NAMED = 8;

/** A keyboard and a typeset book spell these differently. Each group has its closing form first. */
const LOOK_ALIKES = ["’'‘", '”"“', '-–—', ' \u00a0'];

/** Line ends and accents can be spelled in several ways, which must be the same tokens. */
const normalized = (text: string): string =>
  text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .normalize();

function checkIsText(text: string): void {
  // eslint-disable-next-line no-control-regex
  if (/[\0-\x08]/.test(text)) throw new Error('It holds binary data, not plain text.');
  const undecoded = text.indexOf('\uFFFD');
  if (undecoded < 0) return;
  const line = text.slice(0, undecoded).split('\n').length;
  throw new Error(`Line ${formatCount(line)} has bytes that are not UTF-8. Save the text as UTF-8.`);
}

export class Corpus {
  readonly tokens: Int32Array;
  readonly alphabet: readonly string[];
  readonly #tokenOf = new Map<string, number>();

  /** Throws, with the cause, if the text is not one to train on. */
  constructor(
    readonly name: string,
    given: string,
  ) {
    const { shortest, longest, alphabet } = LIMITS;
    const text = normalized(given);
    checkIsText(text);
    const tokens: number[] = [];
    for (const character of text) {
      if (!this.#tokenOf.has(character)) this.#tokenOf.set(character, this.#tokenOf.size);
      if (tokens.push(this.#tokenOf.get(character)!) > longest)
        throw new Error(`It has more than the limit of ${formatCount(longest)} characters.`);
    }
    if (tokens.length < shortest)
      throw new Error(
        `It is too short: training needs ${formatCount(shortest)} characters, and it has ${tokens.length}.`,
      );
    if (this.#tokenOf.size > alphabet)
      throw new Error(
        `It has ${formatCount(this.#tokenOf.size)} different characters, and the limit is ${formatCount(alphabet)}.`,
      );
    if (this.#tokenOf.size < 2)
      throw new Error('It is one character, repeated, so there is nothing to learn.');
    this.tokens = Int32Array.from(tokens);
    this.alphabet = [...this.#tokenOf.keys()];
  }

  /** How the text starts, which is the prompt when no other is given. */
  get opening(): string {
    return this.decode([...this.tokens.subarray(0, 9)]);
  }

  /** Throws, and names them, if the prompt has characters that the text has not. */
  encode(prompt: string): number[] {
    const characters = [...normalized(prompt)].map((character, i, all) =>
      this.#spelling(character, /\s/.test(all[i - 1] ?? ' ')),
    );
    const unknown = [...new Set(characters)].filter((character) => !this.#tokenOf.has(character));
    if (unknown.length === 0) return characters.map((character) => this.#tokenOf.get(character)!);
    const named = unknown.slice(0, MOST_NAMED).map((character) => JSON.stringify(character));
    const others = unknown.length > MOST_NAMED ? ` and ${unknown.length - MOST_NAMED} more` : '';
    throw new Error(
      `The model knows only the characters of its text, which lacks ${named.join(', ')}${others}. Change the prompt.`,
    );
  }

  decode(tokens: readonly number[]): string {
    return tokens.map((token) => this.alphabet[token]).join('');
  }

  /** The character, or else one like it that the text has. */
  #spelling(character: string, startsWord: boolean): string {
    const alike = [...(LOOK_ALIKES.find((group) => group.includes(character)) ?? '')];
    const choices = [character, ...(startsWord ? alike.reverse() : alike)];
    return choices.find((each) => this.#tokenOf.has(each)) ?? character;
  }
}
