// Turns blocks into the messages of TensorFlow's nodes and functions.

import { create, type MessageInitShape } from '@bufbuild/protobuf';
import { shapeMessage } from '../../../io/weights/tensorflow/messages.js';
import type { Shape, Spec } from '../../../protocol/shape.js';
import {
  FunctionDefSchema,
  NodeDefSchema,
  TensorProtoSchema,
  type AttrValueSchema,
  type FunctionDef,
  type NodeDef,
  type TensorProto,
} from '../model_pb.js';
import type { Attribute, Attributes, Block, Literal, Operation, Value } from './block.js';
import { Names } from './names.js';
import { TYPES } from './operations.js';

/** The version of TensorFlow 2.19's graphs, and the oldest reader that it allows. */
export const GRAPH_VERSION = { producer: 2129, minConsumer: 12 };

const encoder = new TextEncoder();

function attrValueOf(attr: Attribute): MessageInitShape<typeof AttrValueSchema> {
  if (typeof attr === 'boolean') return { b: attr };
  if (typeof attr === 'number') return { i: BigInt(attr) };
  if (typeof attr === 'string') return { s: encoder.encode(attr) };
  if ('type' in attr) return { type: TYPES[attr.type] };
  if ('types' in attr) return { list: { type: attr.types.map((type) => TYPES[type]) } };
  if ('shape' in attr) return { shape: shapeMessage(attr.shape) };
  if ('shapes' in attr) return { list: { shape: attr.shapes.map(shapeMessage) } };
  return 'func' in attr ? { func: { name: attr.func } } : { list: { i: attr.map(BigInt) } };
}

/** The attributes of a Placeholder or a variable. */
export const specAttrs = ({ dtype, shape }: Spec): Attributes => ({
  dtype: { type: dtype },
  shape: { shape },
});

export function tensorOf({ type, shape, data }: Literal): TensorProto {
  const values = ArrayBuffer.isView(data)
    ? { tensorContent: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) }
    : { stringVal: data.map((text) => encoder.encode(text)) };
  return create(TensorProtoSchema, { dtype: TYPES[type], tensorShape: shapeMessage(shape), ...values });
}

export function nodeOf(
  op: Pick<Operation, 'name' | 'attrs' | 'literal'>,
  name: string,
  input: string[] = [],
): NodeDef {
  const attr = Object.fromEntries(Object.entries(op.attrs).map(([key, value]) => [key, attrValueOf(value)]));
  if (op.literal) attr.value = { tensor: tensorOf(op.literal) };
  return create(NodeDefSchema, { name, op: op.name, input, attr });
}

/** What other nodes call each op and each value that has been written. */
export type References = Map<Value | Operation, string>;

interface FunctionOptions {
  /** Values of the blocks around it, which become further arguments. */
  readonly captured?: readonly Value[];
  /** A loop's body must pass those on to the next turn. */
  readonly returnsCaptured?: boolean;
  /** The shapes of its parameters. */
  readonly shapes?: readonly Shape[];
}

/** The functions of one graph. */
export class Library {
  readonly functions: FunctionDef[] = [];
  readonly #names = new Names();

  /** Gives a node for each op of the block, and adds the ops and their outputs to `references`. */
  nodesOf(
    block: Block,
    references: References,
    nameOf: (op: Operation) => string,
    isInFunction = false,
  ): NodeDef[] {
    return block.operations.map((op) => {
      const [name, complete] = [nameOf(op), this.#withFunctions(op)];
      const input = [
        ...complete.inputs.map((value) => references.get(value)!),
        ...(op.after ?? []).map((earlier) => `^${references.get(earlier)}`),
      ];
      references.set(op, name);
      op.outputs.forEach((output, i) => references.set(output, `${name}:${isInFunction ? output.port : i}`));
      return nodeOf(complete, name, input);
    });
  }

  /** Adds a function, and gives the name that it got. */
  define(
    wantedName: string,
    block: Block,
    { captured = [], returnsCaptured, shapes }: FunctionOptions,
  ): string {
    const [name, names] = [this.#names.take(wantedName), new Names()];
    const argsOf = (values: readonly Value[], prefix: string): { name: string; type: number }[] =>
      values.map(({ type }, i) => ({ name: names.take(`${prefix}_${i}`), type: TYPES[type] }));
    const parameters = [...block.parameters, ...captured];
    const results = returnsCaptured ? [...block.results, ...captured] : block.results;
    const [inputArg, outputArg] = [argsOf(parameters, 'input'), argsOf(results, 'output')];
    const references: References = new Map(parameters.map((value, i) => [value, inputArg[i].name]));
    const nodeDef = this.nodesOf(block, references, (op) => names.take(`${op.label}/${op.name}`), true);
    const controlOutput = block.effects.map((_, i) => names.take(`effect_${i}`));
    this.functions.push(
      create(FunctionDefSchema, {
        signature: { name, inputArg, outputArg, controlOutput, isStateful: true },
        nodeDef,
        attr: shapes ? { _input_shapes: attrValueOf({ shapes }) } : {},
        ret: Object.fromEntries(results.map((value, i) => [outputArg[i].name, references.get(value)!])),
        controlRet: Object.fromEntries(block.effects.map((op, i) => [controlOutput[i], references.get(op)!])),
      }),
    );
    return name;
  }

  /** Defines the blocks of a branch or a loop as functions. The outer values that they use become further inputs. */
  #withFunctions(op: Operation): Operation {
    if (!op.blocks) return op;
    const captured = [...new Set(Object.values(op.blocks).flatMap((block) => block.prune()))];
    const inputs = [...op.inputs, ...captured];
    const types = inputs.map(({ type }) => type);
    const attrs: Attributes = { ...op.attrs };
    if (op.name === 'If') attrs.Tin = { types: types.slice(1) };
    else attrs.T = { types };
    for (const [role, block] of Object.entries(op.blocks)) {
      const options = { captured, returnsCaptured: role === 'body' };
      attrs[role] = { func: this.define(`${op.name.toLowerCase()}_${role}`, block, options) };
    }
    return { ...op, inputs, attrs };
  }
}
