// What a folder or a file says of its model, before any weight is read.

import type { Flattened } from '../../core/values.js';
import { damaged, unsupported } from '../../io/errors.js';
import type { Entry } from '../../io/weights/entry.js';
import { show } from '../../protocol/status.js';
import type { Architecture } from '../architecture.js';
import type { Tokenizer } from '../tokenizer.js';

export interface ModelSource {
  readonly architecture: Architecture;
  readonly entries: readonly Entry[];
  /** The file's own name for a weight of transformers'. */
  nameOf(weight: string): string;
  /** Whether a tensor that is no weight of the decoder can be left unread. */
  isSpare(name: string): boolean;
  /** Puts a weight's values in transformers' order. */
  rearrange?(weight: string, values: Flattened): Flattened;
  readonly tokenizer: Tokenizer | undefined;
  readonly endIds: readonly number[];
}

export const unsupportedSetting = (name: string, value: unknown): Error =>
  unsupported(`the setting ${name} is ${show(value)}, which would change the result and is not supported`);

/** Settings from a file. A `null` counts as missing. */
export class Settings {
  readonly #values: Readonly<Record<string, unknown>>;
  readonly #prefix: string;
  readonly #asked = new Set<string>();

  constructor(values: Readonly<Record<string, unknown>>, prefix = '') {
    [this.#values, this.#prefix] = [values, prefix];
  }

  get(name: string): unknown {
    this.#asked.add(this.#prefix + name);
    const value = this.#values[this.#prefix + name] ?? undefined;
    return typeof value === 'bigint' ? Number(value) : value;
  }

  /** A number above zero, if it is there. */
  optional(name: string): number | undefined {
    return this.get(name) === undefined ? undefined : this.number(name);
  }

  number(name: string, otherwise?: number): number {
    const value = this.get(name) ?? otherwise;
    if (Array.isArray(value)) throw unsupportedSetting(this.#prefix + name, value);
    if (typeof value === 'number' && value > 0 && value < Infinity) return value;
    throw damaged(
      `the setting ${this.#prefix}${name} must be a number above 0, but is ${value === undefined ? 'missing' : show(value)}`,
    );
  }

  count(name: string, otherwise?: number): number {
    const value = this.number(name, otherwise);
    if (Number.isInteger(value)) return value;
    throw damaged(`the setting ${this.#prefix}${name} must be a whole number, but is ${value}`);
  }

  /** Refuses a setting that is there with any other value. */
  allow(name: string, ...values: readonly unknown[]): void {
    const value = this.get(name);
    if (value !== undefined && !values.includes(value)) throw unsupportedSetting(this.#prefix + name, value);
  }

  /** Refuses any setting with the prefix that nobody has asked for. */
  refuseOthers(): void {
    for (const [name, value] of Object.entries(this.#values))
      if (name.startsWith(this.#prefix) && value != null && !this.#asked.has(name))
        throw unsupportedSetting(name, value);
  }
}

/** No model comes near this. It keeps a damaged file from asking for a huge table of frequencies. */
const LARGEST_HEAD = 4096;

export function checkHeads(heads: number, keyHeads: number, headSize: number): void {
  if (heads % keyHeads !== 0) throw damaged(`${heads} heads cannot share ${keyHeads} heads of keys evenly`);
  if (headSize % 2 !== 0 || headSize > LARGEST_HEAD) throw damaged(`a head cannot have the size ${headSize}`);
}
