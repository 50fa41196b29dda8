// Finds all that a model needs and Gradwire lacks, so that one error can list it.

import { findDefinition } from '../../graph/ops/index.js';
import { unsupported } from '../errors.js';
import { ELEMENTS } from '../tensorflow/tensors.js';
import { typeName } from './attributes.js';
import { isVariable, type Operation } from './operation.js';
import { allSteps, type Schedule } from './schedule.js';

/** These become other nodes than TensorFlow's own, or none. */
export const ASSIGNMENTS: ReadonlyMap<string, string> = new Map([
  ['AssignVariableOp', 'assign'],
  ['AssignAddVariableOp', 'assignAdd'],
  ['AssignSubVariableOp', 'assignSub'],
  ['Assign', 'assign'],
  ['AssignAdd', 'assignAdd'],
  ['AssignSub', 'assignSub'],
]);

const BUILT_IN = /^(Const|Placeholder|NoOp|Forward|ReadVariableOp|Switch)$/;

function lackOf(operation: Operation, isInBody: boolean): string | undefined {
  const { op, attrs } = operation;
  if (ASSIGNMENTS.has(op) || isVariable(operation)) {
    if (isInBody) return `${op} inside a branch or a loop`;
  } else if (!BUILT_IN.test(op) && !findDefinition(`tf.${op}`)) return op.slice(0, 100);
  const type = (attrs.get('dtype') ?? attrs.get('DstT') ?? attrs.get('element_dtype'))?.type;
  return type === undefined || ELEMENTS[type] ? undefined : `${op} of dtype ${typeName(type)}`;
}

export function checkSupport(schedule: Schedule, inputTypes: readonly number[]): void {
  const outermost = new Set(schedule.steps);
  const lacks = new Set([
    ...allSteps(schedule).flatMap((step) => lackOf(step.operation, !outermost.has(step)) ?? []),
    ...inputTypes.filter((type) => !ELEMENTS[type]).map((type) => `an input of dtype ${typeName(type)}`),
  ]);
  if (lacks.size > 0)
    throw unsupported(`it needs ops that Gradwire does not support: ${[...lacks].sort().join(', ')}`);
}
