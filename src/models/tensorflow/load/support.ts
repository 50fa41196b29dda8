// Says which of TensorFlow's nodes Gradwire can run.

import { findDefinition } from '../../../graph/ops/index.js';
import { typeName, typeNumber } from '../../../io/weights/tensorflow/data-types.js';
import { DTYPES } from '../../../protocol/dtype.js';
import { withNested } from '../../foreign-graph.js';
import type { Input } from '../../signatures.js';
import { findUnsupported, refuseUnsupported } from '../../unsupported.js';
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
const BUILT_IN = /^(Const|Placeholder|NoOp|Forward|ReadVariableOp|Switch)$/;

/** The attributes by which an op can give a dtype that none of its inputs has. */
const OUTPUT_TYPES = ['dtype', 'DstT', 'element_dtype', 'Tout', 'Tcomplex', 'type'];

const hasType = (type: number): boolean =>
  Object.values(DTYPES).some(({ tensorflow }) => tensorflow === typeNumber(typeName(type)));

function whatIsUnsupported(
  { op, isVariable, definition: { attr } }: TfNode,
  isNested: boolean,
): string | undefined {
  if (ASSIGNMENTS.has(op) || isVariable) {
    if (isNested) return `${op} inside a branch or a loop`;
  } else if (!BUILT_IN.test(op) && !findDefinition(`tf.${op}`)) return op.slice(0, 100);
  const type = OUTPUT_TYPES.map((name) => attr[name]?.type).find(
    (each) => each !== undefined && !hasType(each),
  );
  return type === undefined ? undefined : `${op} of dtype ${typeName(type)}`;
}

/** Whether the nodes that only an assertion needs are supported, and need no input that the outputs do without. */
export const canRun = (nodes: readonly TfNode[], isNested: boolean): boolean =>
  findUnsupported(nodes, whatIsUnsupported, isNested).length === 0 &&
  !withNested(nodes).some((node) => node.op === 'Placeholder');

export function checkSupport(nodes: readonly TfNode[], inputs: Iterable<Input<TfNode>>): void {
  const types = Array.from(inputs, ({ type }) => type).filter((type) => !hasType(typeNumber(type)));
  refuseUnsupported([
    ...findUnsupported(nodes, whatIsUnsupported),
    ...types.map((type) => `an input of dtype ${type}`),
  ]);
}
