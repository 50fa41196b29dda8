// Every op that a node can name.

import { GradwireError, show } from '../../protocol/status.js';
import { callOps } from './calls.js';
import { outputsOnly, type Definition, type Prepare } from './definition.js';
import { gradientOps } from './gradient.js';
import { primitiveOps } from './primitive.js';
import { PUBLIC_OPS, publicOp } from './public.js';
import { sourceOps } from './sources.js';
import { userCodeOps } from './user-code.js';
import { variableOps } from './variables.js';

/** Built on first use, and again after foreign ops have been added. */
let definitions: ReadonlyMap<string, Definition> | undefined;

const foreignOps = new Set<() => Record<string, Prepare>>();

/** Lets nodes name the ops of a foreign format, such as `tf.Conv2D`. */
export function addForeignOps(opsOf: () => Record<string, Prepare>): void {
  if (!foreignOps.has(opsOf)) definitions = undefined;
  foreignOps.add(opsOf);
}

function allDefinitions(): Map<string, Definition> {
  const own: Record<string, Prepare> = {
    ...primitiveOps,
    ...sourceOps,
    ...variableOps,
    ...callOps,
    ...gradientOps(definitionOf),
    ...userCodeOps,
    ...Object.assign({}, ...[...foreignOps].map((opsOf) => opsOf())),
  };
  const bind: Definition['bind'] = (inputs, attrs) => ({ inputs: outputsOnly(inputs), attrs });
  return new Map([
    ...[...PUBLIC_OPS].map(([name, op]) => [name, publicOp(name, op)] as const),
    ...Object.entries(own).map(([op, prepare]) => [op, { bind, prepare }] as const),
  ]);
}

export const findDefinition = (op: string): Definition | undefined =>
  (definitions ??= allDefinitions()).get(op);

export function definitionOf(op: string): Definition {
  const definition = findDefinition(op);
  if (definition) return definition;
  throw new GradwireError('NOT_FOUND', `a graph has no op ${show(op)}`);
}
