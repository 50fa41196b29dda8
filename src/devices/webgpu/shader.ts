// Assembles one dispatch from files of the WGSL library, their named parameters, and generated code.

import common from '../../../shaders/common.wgsl';
import statusSource from '../../../shaders/status.wgsl';
import { arithmeticOf, isWide, type DType } from '../../protocol/dtype.js';
import type { ShaderFile, ShaderPack } from '../../protocol/packs.js';
import type { Pair } from '../../protocol/primitives/kernels.js';
import { wordsOf } from '../constants.js';
import type { Constant, Storage } from '../kernel.js';

export const MAX_PARAMS_BYTES = 2048;
export const MAX_GUARDS = 8;

/** Where the device writes a launch's guards and its check among the params of a shader that uses the status. */
export const STATUS_WORDS = { guardCount: 2, check: 3, guards: 4 };
const STATUS_FIELDS = `guard_count: i32, check: i32, guards: array<vec4i, ${MAX_GUARDS / 4}>,`;

export interface Code {
  /** Two shaders with one key have one source. */
  readonly key: string;
  readonly files: readonly ShaderFile[];
  readonly source: (texts: ShaderPack) => string;
  /** The lines that a user wrote, with which the source starts. */
  readonly userLines?: readonly string[];
}

export interface Dispatch {
  readonly code: Code;
  /** The params struct, as 32-bit words. The first is the workgroup at which a slice starts. */
  readonly words: readonly number[];
  /** Where the constants of a fused expression lie among the words. */
  readonly constants?: readonly (readonly [term: Constant, at: number])[];
  /** `null` stands for the status buffer. */
  readonly bindings: readonly (Storage | null)[];
  /** For each binding of a matrix that lies in several buffers, the one that is meant. */
  readonly parts: readonly (number | undefined)[];
  /** An `r` or a `w` for each binding. */
  readonly access: string;
  readonly workgroups: number;
}

/** How many consecutive elements are handled as one value. */
export type Width = 1 | 4;

/** 64 bits are a pair of words, the low one first, and a complex number is a pair of floats. */
const WGSL_TYPES: Partial<Record<DType, string>> = {
  float32: 'f32',
  int32: 'i32',
  uint32: 'u32',
  int64: 'vec2u',
  uint64: 'vec2u',
  complex64: 'vec2f',
};

/** The type that a dtype is computed in. */
export function wgslType(dtype: DType, width: Width = 1): string {
  const element = WGSL_TYPES[arithmeticOf(dtype)]!;
  return width === 1 ? element : isWide(dtype) ? `array<${element}, 4>` : `vec4<${element}>`;
}

export const ceilDiv = (a: number, b: number): number => Math.ceil(a / b);

/**
 * What a file's `$name` stands for: a text, or a count of repeats. A line that holds a counted name is
 * repeated for each of its values, which unrolls a tile into registers.
 */
export type Substitutions = Readonly<Record<string, string | number>>;

function substitute(text: string, substitutions: Substitutions): string {
  let lines = text.split('\n');
  for (const [name, value] of Object.entries(substitutions)) {
    const texts = typeof value === 'string' ? [value] : Array.from({ length: value }, (_, i) => `${i}`);
    const mark = `$${name}`;
    lines = lines.flatMap((line) =>
      line.includes(mark) ? texts.map((text) => line.replaceAll(mark, text)) : line,
    );
  }
  return lines.join('\n');
}

export class Shader {
  #directives = '';
  #code = '';
  #fields = '';
  #fileKeys = '';
  #access = '';
  readonly #words = [0, 0];
  #constants: [Constant, number][] = [];
  readonly #files = new Map<string, [ShaderFile, Substitutions]>();
  readonly #bindings: (Storage | null)[] = [];
  readonly #parts: (number | undefined)[] = [];

  constructor(readonly threads: number) {
    this.include(common).constants({ THREADS: threads });
  }

  include(file: ShaderFile, substitutions?: Substitutions): this {
    const key = `${file}${substitutions ? JSON.stringify(substitutions) : ''};`;
    if (!this.#files.has(key)) this.#fileKeys += key;
    this.#files.set(key, [file, substitutions ?? {}]);
    return this;
  }

  directive(text: string): this {
    if (!this.#directives.includes(text)) this.#directives += `${text};\n`;
    return this;
  }

  define(code: string): this {
    this.#code += `${code}\n`;
    return this;
  }

  /** Fixes values in the source, so each new one is a new pipeline. Sizes belong in `ints`. */
  constants(values: Readonly<Record<string, number | boolean>>): this {
    for (const name in values) this.#code += `const ${name} = ${values[name]};\n`;
    return this;
  }

  aliases(types: Readonly<Record<string, string>>): this {
    for (const name in types) this.#code += `alias ${name} = ${types[name]};\n`;
    return this;
  }

  /** Adds fields to `params`. */
  ints(values: Readonly<Record<string, number>>): this {
    for (const name in values) {
      this.#fields += `${name}: i32,`;
      this.#words.push(values[name]);
    }
    return this;
  }

  /** Adds `name_y` and `name_x` for each pair. */
  pairs(values: Readonly<Record<string, Pair>>): this {
    for (const name in values) this.ints({ [`${name}_y`]: values[name][0], [`${name}_x`]: values[name][1] });
    return this;
  }

  floats(values: Readonly<Record<string, number>>): this {
    for (const name in values) this.param(name, 'float32', values[name]);
    return this;
  }

  /** Adds a value to `params`, and gives the code that reads it. */
  param(name: string, dtype: DType, value: number | bigint): string {
    const words = wordsOf(dtype, value);
    this.#words.push(...words);
    // A pair would have to be aligned, so it is two fields.
    this.#fields += words.length > 1 ? `${name}_0: u32, ${name}_1: u32,` : `${name}: ${wgslType(dtype)},`;
    return words.length > 1
      ? `bitcast<${wgslType(dtype)}>(vec2u(params.${name}_0, params.${name}_1))`
      : `params.${name}`;
  }

  /** The same for a constant of a fused expression, which a later launch may replace. */
  constant(name: string, term: Constant): string {
    this.#constants.push([term, this.#words.length]);
    return this.param(name, term.dtype, term.value);
  }

  read(name: string, storage: Storage, element: string, part?: number): this {
    this.#parts[this.#bindings.length] = part;
    return this.#bind(name, storage, element, 'r');
  }

  write(name: string, storage: Storage, element: string): this {
    return this.#bind(name, storage, element, 'w');
  }

  /** Provides `guard_failed()` and `report_failure(value)`. */
  guarded(): this {
    if (this.#bindings.includes(null)) return this;
    this.#fields = STATUS_FIELDS + this.#fields;
    this.#words.splice(STATUS_WORDS.guardCount, 0, ...new Array<number>(2 + MAX_GUARDS).fill(0));
    this.#constants = this.#constants.map(([term, at]) => [term, at + 2 + MAX_GUARDS]);
    return this.include(statusSource).#bind('status', null, 'vec2i', 'w');
  }

  dispatchThreads(count: number): Dispatch {
    return this.dispatch(ceilDiv(count, this.threads));
  }

  dispatch(workgroups: number): Dispatch {
    const words = this.#words;
    const access = this.#access;
    const generated = `${this.#directives}struct Params {first_group: i32, zero: i32,${this.#fields}}\n${this.#code}`;
    const included = [...this.#files.values()];
    const source = (texts: ShaderPack): string =>
      generated + included.map(([file, substitutions]) => substitute(texts[file], substitutions)).join('\n');
    // The key is the source itself, with each file's path in place of its text, so it cannot leave anything out.
    return {
      code: { key: this.#fileKeys + generated, files: included.map(([file]) => file), source },
      words,
      constants: this.#constants,
      bindings: this.#bindings,
      parts: this.#parts,
      access,
      workgroups,
    };
  }

  #bind(name: string, storage: Storage | null, element: string, mode: 'r' | 'w'): this {
    const space = mode === 'r' ? 'storage' : 'storage, read_write';
    this.#access += mode;
    return this.define(
      `@group(0) @binding(${this.#bindings.push(storage)}) var<${space}> ${name}: array<${element}>;`,
    );
  }
}
