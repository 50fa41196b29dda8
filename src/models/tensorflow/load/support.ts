// Finds all that a model needs and Gradwire lacks, so that one error can list it.

import { findDefinition } from '../../../graph/ops/index.js';
import { unsupported } from '../../../io/errors.js';
import { ELEMENTS } from '../../../io/weights/tensorflow/tensors.js';
import { typeName } from './attributes.js';
import { ConstantReader, tensorOf } from './constants.js';
import { isVariable, type Operation } from './operation.js';
import { allSteps, type Schedule, type Step } from './schedule.js';

/** These become other nodes than TensorFlow's own, or none. */
export const ASSIGNMENTS: ReadonlyMap<string, string> = new Map([
  ['AssignVariableOp', 'assign'],
  ['AssignAddVariableOp', 'assignAdd'],
  ['AssignSubVariableOp', 'assignSub'],
  ['Assign', 'assign'],
  ['AssignAdd', 'assignAdd'],
  ['AssignSub', 'assignSub'],
]);

const BUILT_IN = /^(Assert|Const|Placeholder|NoOp|Forward|ReadVariableOp|Switch)$/;

function lackOf(operation: Operation, isInBody: boolean): string | undefined {
  const { op, attrs } = operation;
  if (ASSIGNMENTS.has(op) || isVariable(operation)) {
    if (isInBody) return `${op} inside a branch or a loop`;
  } else if (!BUILT_IN.test(op) && !findDefinition(`tf.${op}`)) return op.slice(0, 100);
  const type = (attrs.get('dtype') ?? attrs.get('DstT') ?? attrs.get('element_dtype'))?.type;
  return type === undefined || ELEMENTS[type] ? undefined : `${op} of dtype ${typeName(type)}`;
}

function isReadable(constant: Operation): boolean {
  try {
    new ConstantReader().read(tensorOf(constant));
    return true;
  } catch {
    return false;
  }
}

/** Whether the steps need nothing that Gradwire lacks, and no input that the outputs do without. */
export function canRun(steps: readonly Step[], isInBody: boolean): boolean {
  const outermost = new Set(steps);
  return allSteps({ steps }).every((step) => {
    const { operation } = step;
    if (operation.op === 'Placeholder' || lackOf(operation, isInBody || !outermost.has(step))) return false;
    const isWide =
      operation.op === 'Const' && /int(32|64)/.test(typeName(operation.attrs.get('dtype')?.type));
    return !isWide || isReadable(operation);
  });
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
