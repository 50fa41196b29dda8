// Says which of TensorFlow's nodes Gradwire can run.

import { findDefinition } from '../../../graph/ops/index.js';
import { elementOf, typeName, typeNumber } from '../../../io/weights/tensorflow/data-types.js';
import { withNested } from '../../foreign-graph.js';
import type { Input } from '../../signatures.js';
import { findUnsupported, refuseUnsupported } from '../../unsupported.js';
import { TensorReader } from '../tensors.js';
import type { TfNode } from './node.js';

/** Each becomes Gradwire's own op. */
export const ASSIGNMENTS: ReadonlyMap<string, string> = new Map([
  ['AssignVariableOp', 'assign'],
  ['AssignAddVariableOp', 'assignAdd'],
  ['AssignSubVariableOp', 'assignSub'],
  ['Assign', 'assign'],
  ['AssignAdd', 'assignAdd'],
  ['AssignSub', 'assignSub'],
]);

/** The translation handles these itself, so they need no `tf.*` op. */
const BUILT_IN = /^(Assert|Const|Placeholder|NoOp|Forward|ReadVariableOp|Switch)$/;

function whatIsUnsupported(
  { op, isVariable, definition: { attr } }: TfNode,
  isNested: boolean,
): string | undefined {
  if (ASSIGNMENTS.has(op) || isVariable) {
    if (isNested) return `${op} inside a branch or a loop`;
  } else if (!BUILT_IN.test(op) && !findDefinition(`tf.${op}`)) return op.slice(0, 100);
  const type = (attr.dtype ?? attr.DstT ?? attr.element_dtype)?.type;
  return type === undefined || elementOf(type) ? undefined : `${op} of dtype ${typeName(type)}`;
}

/** An assertion may compare with a bound that is too large for Gradwire's integers. */
function isUnreadableInteger(node: TfNode): boolean {
  if (node.op !== 'Const' || !/int(32|64)/.test(String(node.attrs.dtype))) return false;
  try {
    new TensorReader().read(node.tensor);
    return false;
  } catch {
    return true;
  }
}

/** Whether the nodes that only an assertion needs are supported, and need no input that the outputs do without. */
export const canRun = (nodes: readonly TfNode[], isNested: boolean): boolean =>
  findUnsupported(nodes, whatIsUnsupported, isNested).length === 0 &&
  !withNested(nodes).some((node) => node.op === 'Placeholder' || isUnreadableInteger(node));

export function checkSupport(nodes: readonly TfNode[], inputs: Iterable<Input<TfNode>>): void {
  const types = Array.from(inputs, ({ type }) => type).filter((type) => !elementOf(typeNumber(type)));
  refuseUnsupported([
    ...findUnsupported(nodes, whatIsUnsupported),
    ...types.map((type) => `an input of dtype ${type}`),
  ]);
}
