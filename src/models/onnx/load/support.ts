// Says which of ONNX's nodes Gradwire can run.

import type { NodeProto, ValueInfoProto } from 'onnx-buf';
import { unsupported } from '../../../io/errors.js';
import { findUnsupported, refuseUnsupported } from '../../unsupported.js';
import { findDType, typeName } from '../data-types.js';
import { PLAIN_OPS } from '../ops/index.js';
import type { OnnxFile } from './read-file.js';
import { BODIES, callOf, functionsOf, opOf, opsetsOf, type OnnxNode } from './scope.js';
import { isFourBit } from './tensors.js';

const NEWEST_OPSET = 27;

const DTYPE_ATTRIBUTES = ['to', 'dtype', 'output_dtype', 'output_datatype'];

/** Only these take 4-bit values, which are widened to a byte each. An op that made some would hold them to the wrong range. */
const TAKES_FOUR_BITS = /\.(DequantizeLinear|GatherBlockQuantized)$/;

const shown = (op: string): string => op.replace(/^onnx\./, '').slice(0, 100);

const isKnown = (op: string): boolean => PLAIN_OPS.has(op) || BODIES.has(op) || op === 'onnx.Constant';

function whatIsUnsupported(node: OnnxNode): string | undefined {
  const { op, tensor, inputs, attributes, absent } = node;
  if (tensor)
    return findDType(tensor.dataType) || isFourBit(tensor)
      ? undefined
      : `a tensor of dtype ${typeName(tensor.dataType)}`;
  if (op === 'onnx.Scan' && node.opset! < 9 && absent[0] !== 0) return 'Scan with sequence_lens';
  if (BODIES.has(op)) return undefined;
  const definition = PLAIN_OPS.get(op);
  if (!definition) return op === 'onnx.Constant' ? 'a sparse Constant' : shown(op);

  const attrs = node.attrs;
  // ONNX Runtime's ops keep gaining attributes, each of which is off at 0.
  const isHarmless = (name: string): boolean =>
    (op.startsWith('com.') && attrs[name] === 0) || (op === 'onnx.ConstantOfShape' && name === 'value');
  const odd = [...attributes.keys()].find(
    (name) => !(Object.hasOwn(definition.defaults, name) && name in attrs) && !isHarmless(name),
  );
  if (odd !== undefined) return `${shown(op)} with the attribute ${odd.slice(0, 100)}`;
  const count = inputs.length + absent.length;
  if (op.startsWith('com.') && count > [definition.takes].flat().at(-1)!) return `${op} with ${count} inputs`;
  const narrow = TAKES_FOUR_BITS.test(op)
    ? undefined
    : inputs.find((input) => input.node.tensor && isFourBit(input.node.tensor));
  const type =
    narrow?.node.tensor!.dataType ??
    DTYPE_ATTRIBUTES.map((name) => attrs[name] as number).find((each) => each && !findDType(each));
  return type === undefined ? undefined : `${shown(op)} of dtype ${typeName(type)}`;
}

function unsupportedType(noun: string, { type }: ValueInfoProto): string[] {
  const { value } = type ?? {};
  if (!value?.case) return noun === 'input' ? ['an input without a type'] : [];
  if (value.case !== 'tensorType') return [`an ${noun} of type ${value.case.replace('Type', '')}`];
  const { elemType } = value.value;
  return findDType(elemType) || (noun === 'output' && elemType === 0)
    ? []
    : [`an ${noun} of dtype ${typeName(elemType)}`];
}

export function checkSupport(
  nodes: readonly OnnxNode[],
  inputs: readonly ValueInfoProto[],
  outputs: readonly ValueInfoProto[],
): void {
  refuseUnsupported([
    ...findUnsupported(nodes, whatIsUnsupported),
    ...inputs.flatMap((input) => unsupportedType('input', input)),
    ...outputs.flatMap((output) => unsupportedType('output', output)),
  ]);
}

/** It needs only the part of the file before the weights. */
export function checkOpNames(file: OnnxFile): void {
  const [functions, found] = [functionsOf(file), [] as string[]];
  const lists = new Set<readonly NodeProto[]>([file.graph.node]);
  for (const nodes of lists)
    for (const node of nodes) {
      const callee = functions.get(callOf(node));
      if (callee) lists.add(callee.node);
      else if (!isKnown(opOf(node))) found.push(shown(opOf(node)));
      for (const { g } of node.attribute) if (g) lists.add(g.node);
    }
  refuseUnsupported(found);
}

export function checkOpset({ opsetImport }: OnnxFile): void {
  const version = new Map(opsetsOf(opsetImport)).get('onnx');
  if (version! > NEWEST_OPSET)
    throw unsupported(`it has opset ${version}, and the newest that Gradwire knows is ${NEWEST_OPSET}`);
}
