// The operations that a body needs, in an order in which they can run.

import { DEEPEST } from '../../../graph/attributes.js';
import { damaged, hasCode, quoted } from '../../../io/errors.js';
import { lower, resolve } from './lowering.js';
import type { Body, Operation, Value } from './operation.js';
import type { Scope } from './scope.js';

export interface Step {
  readonly operation: Operation;
  readonly inputs: readonly Value[];
  readonly bodies: readonly Schedule[];
}

export interface Schedule extends Body {
  readonly steps: readonly Step[];
}

interface ScheduleOptions {
  /** They run for their effects. */
  readonly targets?: readonly Operation[];
  /** Whether the steps that an assertion adds can run. If not, or without this, the assertion is left out. */
  readonly canRun?: (steps: readonly Step[], isInBody: boolean) => boolean;
}

/** A graph may be any number of nodes deep, so only bodies recurse. */
export function scheduleOf(body: Body, { targets = [], canRun }: ScheduleOptions, depth = 0): Schedule {
  if (depth > DEEPEST) throw damaged(`its branches and loops nest more than ${DEEPEST} deep`);
  const given = new Set(body.parameters.flat());
  const resolved = (values: readonly Value[]): Value[] =>
    values.map((each) => resolve(each, (at) => given.has(at)));
  const needs = (values: readonly Value[]): Operation[] =>
    values.filter((value) => !given.has(value)).map(({ operation }) => operation);

  const [steps, begun, done]: [Step[], Set<Operation>, Set<Operation>] = [[], new Set(), new Set()];
  const path: { operation: Operation; inputs: Value[]; left: Operation[] }[] = [];
  const visit = (operation: Operation): void => {
    if (done.has(operation)) return;
    if (begun.has(operation)) throw damaged(`its graph has a cycle through node ${quoted(operation.name)}`);
    begun.add(lower(operation));
    const inputs = resolved(operation.inputs);
    operation.scope.library.spend(1 + inputs.length + operation.controls.length);
    path.push({ operation, inputs, left: [...needs(inputs), ...operation.controls].reverse() });
  };
  const add = (root: Operation): void => {
    for (visit(root); path.length > 0;) {
      const source = path.at(-1)!.left.pop();
      if (source) visit(source);
      else {
        const { operation, inputs } = path.pop()!;
        done.add(operation);
        steps.push({
          operation,
          inputs,
          bodies: operation.bodies.map((each) => scheduleOf(each, { canRun }, depth + 1)),
        });
      }
    }
  };
  const addIfItCanRun = (assertion: Operation): void => {
    const count = steps.length;
    try {
      add(assertion);
      if (canRun!(steps.slice(count), depth > 0)) return;
    } catch (error) {
      // In a loop of TensorFlow 1, a condition may need values that only the loop's own nodes can reach.
      if (!hasCode(error, 'DATA_LOSS')) throw error;
    }
    for (const { operation } of [...steps.splice(count), ...path.splice(0)]) {
      begun.delete(operation);
      done.delete(operation);
    }
  };

  const results = resolved(body.results);
  for (const root of [...needs(results), ...targets]) add(root);
  const tried = new Set<Operation>();
  // This also goes through the steps that it adds.
  for (const { operation } of canRun ? steps : [])
    for (const assertion of operation.assertions)
      if (tried.size < tried.add(assertion).size) addIfItCanRun(assertion);
  return { ...body, results, steps };
}

/** With those of its branches and loops. */
export const allSteps = ({ steps }: Pick<Schedule, 'steps'>): Step[] =>
  steps.flatMap((step) => [step, ...step.bodies.flatMap(allSteps)]);

/** What a node that is run for its effects needs, such as the one that restores a model's variables. */
export const stepsOfTarget = (scope: Scope, name: string): readonly Step[] =>
  scheduleOf({ name, parameters: [], results: [] }, { targets: [scope.value(name).operation] }).steps;
