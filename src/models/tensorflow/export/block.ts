// TensorFlow ops under construction. A block is a function's body, and may use the values of the blocks around it.

import { flatten } from '../../../core/values.js';
import { DTYPES, isBool, isFloat, type DeviceArray, type DType } from '../../../protocol/dtype.js';
import type { Shape } from '../../../protocol/shape.js';
import { SIGNATURES, TYPES, type OpName, type Type } from './operations.js';

export interface Value {
  readonly type: Type;
  /** The op that gives it. A parameter has none. */
  readonly op?: Operation;
  /** Its name among the outputs of that op, such as `values:0`. */
  readonly port?: string;
}

export interface Literal {
  readonly type: Type;
  readonly shape: Shape;
  /** Numbers are as a device stores them, which is also how TensorFlow does. */
  readonly data: DeviceArray | readonly string[];
}

export type Attribute =
  | boolean
  | number
  | string
  | readonly number[]
  | { readonly type: Type }
  | { readonly types: readonly Type[] }
  | { readonly shape: Shape }
  | { readonly shapes: readonly Shape[] }
  | { readonly func: string };

export type Attributes = Record<string, Attribute>;

export interface Operation {
  name: OpName;
  /** The Gradwire op that it is a part of. */
  readonly label: string;
  /** The device that the trace placed it on. */
  readonly device?: string;
  inputs: readonly Value[];
  attrs: Attributes;
  readonly outputs: Value[];
  /** The value of a `Const`. */
  literal?: Literal;
  /** The functions of an `If` or a `While`, by the names of their attributes. */
  blocks?: Readonly<Record<string, Block>>;
  /** The ops that must run before it. */
  after?: readonly Operation[];
}

/** A number takes the type that the op needs in its place, and a list of numbers is an int32 vector. */
export type Input = Value | number | readonly number[] | readonly (Value | number)[];

/** For a value that is known to be a tensor of numbers. */
export const dtypeIn = ({ type }: Value): DType => type as DType;

export const holdsFloats = ({ type }: Value): boolean => type in DTYPES && isFloat(type as DType);

export const holdsBools = ({ type }: Value): boolean => type in DTYPES && isBool(type as DType);

const isValue = (input: unknown): input is Value => typeof input === 'object' && !Array.isArray(input);

export class Block {
  readonly parameters: Value[];
  operations: Operation[] = [];
  results: readonly Value[] = [];
  /** The ops that must run though no result needs them. */
  effects: readonly Operation[] = [];
  /** The device of the ops that are added next. */
  device?: string;

  constructor(
    types: readonly Type[],
    /** The label of the ops that are added next. */
    public label = '',
  ) {
    this.parameters = types.map((type) => ({ type }));
  }

  /** A block for a branch or a loop of this one. */
  nested(types: readonly Type[], build: (block: Block, parameters: Value[]) => readonly Value[]): Block {
    const block = new Block(types, this.label);
    block.results = build(block, block.parameters);
    return block;
  }

  /** Adds an op. The attributes that hold the types of its inputs are filled in. */
  add(name: OpName, given: readonly Input[], own: Attributes = {}): Operation {
    const [signature, attrs] = [SIGNATURES[name], { ...own }];
    const words = signature.inputs.map((word) => word.replace('N*', ''));
    const typeOf = (word: string): Type =>
      word in TYPES ? (word as Type) : ((attrs[word] ??= { type: 'int32' }) as { type: Type }).type;
    words.forEach((word, i) => {
      const values = [given[i]].flat().filter(isValue);
      if (word.startsWith('*')) attrs[word.slice(1)] = { types: values.map(({ type }) => type) };
      else if (!(word in TYPES) && values.length > 0) attrs[word] = { type: values[0].type };
    });
    const inputs = words.flatMap((word, i) => {
      const input = given[i];
      const valueOf = (item: Value | number): Value =>
        isValue(item) ? item : this.scalar(item, typeOf(word));
      if (!Array.isArray(input)) return valueOf(input as Value | number);
      if (signature.inputs[i].startsWith('N*')) attrs.N = input.length;
      if (signature.inputs[i].includes('*')) return input.map(valueOf);
      return this.ints(input, [input.length], typeOf(word));
    });
    const op: Operation = { name, label: this.label, device: this.device, inputs, attrs, outputs: [] };
    for (const [output, word] of signature.outputs) {
      const types = word.startsWith('*') ? (attrs[word.slice(1)] as { types: Type[] }).types : [typeOf(word)];
      types.forEach((type, i) => op.outputs.push({ type, op, port: `${output}:${i}` }));
    }
    this.operations.push(op);
    return op;
  }

  /** Adds an op, and gives its first output. */
  op(name: OpName, inputs: readonly Input[], attrs?: Attributes): Value {
    return this.add(name, inputs, attrs).outputs[0];
  }

  constant(literal: Literal): Value {
    return Object.assign(this.add('Const', [], { dtype: { type: literal.type } }), { literal }).outputs[0];
  }

  scalar(value: number | bigint, type: Type): Value {
    return this.constant({ type, shape: [], data: flatten(value, type as DType).data });
  }

  ints(values: readonly number[], shape: Shape, type: Type = 'int32'): Value {
    return this.cast(this.constant({ type: 'int32', shape, data: Int32Array.from(values) }), type);
  }

  cast(x: Value, type: Type): Value {
    return x.type === type ? x : this.op('Cast', [x], { DstT: { type } });
  }

  bitcast(x: Value, type: Type): Value {
    return x.type === type ? x : this.op('Bitcast', [x], { type: { type } });
  }

  /** The same value, once the ops have run. */
  after(operations: readonly Operation[], x: Value): Value {
    return Object.assign(this.add('Identity', [x]), { after: operations }).outputs[0];
  }

  /** Drops the ops that nothing needs, and gives the values that it takes from the blocks around it. */
  prune(): Value[] {
    const needed = new Set(this.results);
    const awaited = new Set(this.effects);
    const kept = this.operations.toReversed().filter((op) => {
      if (!awaited.has(op) && !op.outputs.some((output) => needed.has(output))) return false;
      const outer = Object.values(op.blocks ?? {}).flatMap((block) => block.prune());
      for (const value of [...op.inputs, ...outer]) needed.add(value);
      for (const earlier of op.after ?? []) awaited.add(earlier);
      return true;
    });
    this.operations = kept.reverse();
    for (const value of [...this.parameters, ...kept.flatMap(({ outputs }) => outputs)]) needed.delete(value);
    return [...needed];
  }
}
