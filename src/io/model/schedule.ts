// The operations that a body needs, in an order in which they can run.

import { DEEPEST } from '../../graph/attributes.js';
import { damaged, quoted } from '../errors.js';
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

/** `targets` run for their effects. A graph may be any number of nodes deep, so only bodies recurse. */
export function scheduleOf(body: Body, targets: readonly Operation[] = [], depth = 0): Schedule {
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
  const results = resolved(body.results);
  for (const root of [...needs(results), ...targets]) {
    for (visit(root); path.length > 0;) {
      const source = path.at(-1)!.left.pop();
      if (source) visit(source);
      else {
        const { operation, inputs } = path.pop()!;
        done.add(operation);
        steps.push({
          operation,
          inputs,
          bodies: operation.bodies.map((each) => scheduleOf(each, [], depth + 1)),
        });
      }
    }
  }
  return { ...body, results, steps };
}

/** With those of its branches and loops. */
export const allSteps = ({ steps }: Schedule): Step[] =>
  steps.flatMap((step) => [step, ...step.bodies.flatMap(allSteps)]);

/** What a node that is run for its effects needs, such as the one that restores a model's variables. */
export const stepsOfTarget = (scope: Scope, name: string): readonly Step[] =>
  scheduleOf({ name, parameters: [], results: [] }, [scope.value(name).operation]).steps;
