// Turns blocks into TensorFlow's functions and nodes. What a block takes from around it becomes further arguments.

import type { Draft } from '../../../io/weights/tensorflow/protobuf.js';
import { shapeMessage } from '../../../io/weights/tensorflow/tensors.js';
import type { Shape } from '../../../protocol/shape.js';
import type { AttrValue, NodeDef, TensorProto } from '../graph-def.js';
import type { Attribute, Attributes, Block, Literal, Operation, Value } from './block.js';
import type { FunctionDef } from './messages.js';
import { Names } from './names.js';
import { TYPES } from './operations.js';

const encoder = new TextEncoder();

function attrValueOf(attr: Attribute): Draft<AttrValue> {
  if (typeof attr === 'boolean') return { b: attr };
  if (typeof attr === 'number') return { i: attr };
  if (typeof attr === 'string') return { s: encoder.encode(attr) };
  if ('type' in attr) return { type: TYPES[attr.type] };
  if ('types' in attr) return { list: { type: attr.types.map((type) => TYPES[type]) } };
  if ('shape' in attr) return { shape: shapeMessage(attr.shape) };
  if ('shapes' in attr) return { list: { shape: attr.shapes.map(shapeMessage) } };
  return 'func' in attr ? { func: { name: attr.func } } : { list: { i: attr } };
}

export function tensorOf({ type, shape, data }: Literal): Draft<TensorProto> {
  const values = ArrayBuffer.isView(data)
    ? { content: new Uint8Array(data.buffer, data.byteOffset, data.byteLength) }
    : { strings: data.map((text) => encoder.encode(text)) };
  return { dtype: TYPES[type], shape: shapeMessage(shape), ...values };
}

export function nodeOf(
  op: Pick<Operation, 'name' | 'attrs' | 'literal'>,
  name: string,
  input: readonly string[],
): Draft<NodeDef> {
  const attr = new Map(Object.entries(op.attrs).map(([key, value]) => [key, attrValueOf(value)]));
  if (op.literal) attr.set('value', { tensor: tensorOf(op.literal) });
  return { name, op: op.name, input, attr };
}

interface Framing {
  /** Values of the blocks around it, which follow its parameters. */
  readonly captured?: readonly Value[];
  /** A loop's body hands those on to the next turn. */
  readonly returnsCaptured?: boolean;
  /** Of the parameters. */
  readonly shapes?: readonly Shape[];
}

export class Library {
  readonly functions: Draft<FunctionDef>[] = [];
  readonly #names = new Names();

  /** Gives the function's name. */
  define(wanted: string, block: Block, { captured = [], returnsCaptured, shapes }: Framing = {}): string {
    const name = this.#names.take(wanted);
    const names = new Names();
    const references = new Map<Value | Operation, string>();
    const argumentOf = ({ type }: Value, name: string): { name: string; type: number } => ({
      name: names.take(name),
      type: TYPES[type],
    });
    const parameters = [...block.parameters, ...captured];
    const results = returnsCaptured ? [...block.results, ...captured] : block.results;
    const inputs = parameters.map((value, i) => argumentOf(value, `input_${i}`));
    const outputs = results.map((value, i) => argumentOf(value, `output_${i}`));
    parameters.forEach((value, i) => references.set(value, inputs[i].name));

    const nodes = block.operations.map((op) => {
      const own = names.take(op.label ? `${op.label}/${op.name}` : op.name);
      const closed = this.closed(op);
      const input = closed.inputs.map((value) => references.get(value)!);
      for (const earlier of op.after ?? []) input.push(`^${references.get(earlier)}`);
      references.set(op, own);
      for (const output of op.outputs) references.set(output, `${own}:${output.port}`);
      return nodeOf(closed, own, input);
    });
    const effects = block.effects.map((op) => references.get(op)!);
    const controlOutputs = effects.map((_, i) => names.take(`effect_${i}`));
    this.functions.push({
      signature: { name, inputs, outputs, controlOutputs, isStateful: true },
      nodes,
      attr: new Map(shapes ? [['_input_shapes', attrValueOf({ shapes })]] : []),
      results: new Map(results.map((value, i) => [outputs[i].name, references.get(value)!])),
      controlResults: new Map(effects.map((node, i) => [controlOutputs[i], node])),
    });
    return name;
  }

  /** A branch or a loop with its blocks defined, and given all that they use. */
  closed(op: Operation): Operation {
    if (!op.blocks) return op;
    const captured = [...new Set(Object.values(op.blocks).flatMap((block) => block.prune()))];
    const inputs = [...op.inputs, ...captured];
    const types = inputs.map(({ type }) => type);
    const attrs: Attributes = { ...op.attrs };
    if (op.name === 'If') attrs.Tin = { types: types.slice(1) };
    else attrs.T = { types };
    for (const [role, block] of Object.entries(op.blocks)) {
      const framing = { captured, returnsCaptured: role === 'body' };
      attrs[role] = { func: this.define(`${op.name.toLowerCase()}_${role}`, block, framing) };
    }
    return { ...op, inputs, attrs };
  }
}
