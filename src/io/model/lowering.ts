// Inlines calls, and gives branches and loops their bodies. Only the nodes that something needs are ever lowered.

import type { FunctionDef, NodeDef } from '../tensorflow/graph-def.js';
import { damaged, quoted } from '../errors.js';
import { raiseBranch, raiseLoop } from './frames.js';
import type { Body, Operation, Value } from './operation.js';
import type { Scope } from './scope.js';

const CALL = /^(Stateful)?PartitionedCall$/;
const CONTROL_FLOW = /^(?:Stateless)?(If|Case|While)$/;
const ASSIGNMENT =
  /^(Assign|Resource(Scatter|Apply|SparseApply|StridedSliceAssign)|Scatter(Nd)?(Update|Add|Sub)$)/;
const ORDERED = /^(NoOp|ReadVariableOp|ResourceGather|LookupTableImportV2|InitializeTableV2)$/;

const functionsIn = ({ attr }: NodeDef): string[] =>
  [...attr.values()]
    .flatMap(({ func, list }) => (func ? [func] : (list?.func ?? [])))
    .map(({ name }) => name);

const assigning = new WeakMap<FunctionDef, boolean>();

function assigns(node: NodeDef, scope: Scope, depth = 0): boolean {
  if (ASSIGNMENT.test(node.op)) return true;
  return functionsIn(node).some((name) => {
    const f = scope.library.functions.get(name);
    if (!f || depth > 100) return false;
    if (!assigning.has(f)) {
      assigning.set(f, false);
      assigning.set(
        f,
        f.nodeDef.some((inner) => assigns(inner, scope, depth + 1)),
      );
    }
    return assigning.get(f)!;
  });
}

/** A control edge matters only to the order of reads and assignments. Those to assertions and prints are dropped. */
const isOrdered = ({ definition, scope }: Operation): boolean =>
  ORDERED.test(definition.op) || CALL.test(definition.op) || assigns(definition, scope);

/** The same value, once `controls` have run. */
function after(controls: readonly Operation[], value: Value, scope: Scope): Value {
  if (controls.length === 0) return value;
  const gate = scope.made('Forward', value.operation.name, [value]);
  gate.controls = controls;
  return gate.output();
}

function callIn(
  scope: Scope,
  name: string,
  args: readonly Value[],
): { results: Value[]; effects: Operation[] } {
  const { results, effects } = scope.call(name, args);
  const needed = effects.filter(isOrdered);
  return { results: results.map((result) => after(needed, result, scope)), effects: needed };
}

function inline(call: Operation, name: string): void {
  const { scope, controls, inputs } = call;
  const { results, effects } = callIn(
    scope,
    name,
    inputs.map((input) => after(controls, input, scope)),
  );
  [call.op, call.inputs, call.controls, call.replacements] = ['NoOp', [], [...controls, ...effects], results];
}

function bodyOf(scope: Scope, name: string, count: number): Body {
  const parameters = Array.from({ length: count }, (_, i) => scope.made('Parameter', `input_${i}`).output());
  return {
    name,
    parameters: parameters.map((each) => [each]),
    results: callIn(scope, name, parameters).results,
  };
}

function giveBodies(operation: Operation, kind: string): void {
  const { attrs, scope, inputs } = operation;
  const functions =
    kind === 'Case'
      ? (attrs.get('branches')?.list?.func ?? [])
      : (kind === 'If' ? ['then_branch', 'else_branch'] : ['cond', 'body']).map(
          (name) => attrs.get(name)?.func,
        );
  const count = kind === 'While' ? inputs.length : Math.max(inputs.length - 1, 0);
  [operation.op, operation.bodies] = [kind, functions.map((f) => bodyOf(scope, f?.name ?? '', count))];
}

export function lower(operation: Operation): Operation {
  if (operation.isLowered) return operation;
  const { op, scope, attrs, name } = operation;
  operation.isLowered = true;
  operation.controls = scope.controlsOf(operation).filter(isOrdered);
  const flow = CONTROL_FLOW.exec(op);
  if (flow) giveBodies(operation, flow[1]);
  else if (CALL.test(op)) inline(operation, attrs.get('f')?.func?.name ?? '');
  else if (scope.library.functions.has(op)) inline(operation, op);
  else if (op === 'IdentityN')
    operation.replacements = operation.inputs.map((input) => {
      const copy = scope.made('Identity', name, [input]);
      copy.controls = operation.controls;
      return copy.output();
    });
  else if (op === 'Exit') raiseLoop(operation);
  else if (op === 'Merge') raiseBranch(operation);
  else if (/^(Real|Imag|ComplexAbs)$/.test(op) && operation.inputs.length === 1) {
    const source = operation.inputs[0].operation;
    if (source.op === 'RFFT') [operation.op, operation.inputs] = [`${op}OfRFFT`, source.inputs];
  } else if (op === 'LookupTableFindV2' && operation.inputs.length === 3) {
    const table = scope.library.tables.get(origin(operation.inputs[0]).operation);
    if (table) [operation.op, operation.inputs] = ['Lookup', [...table, ...operation.inputs.slice(1)]];
  }
  return operation;
}

/** What stands for a value once the calls that give it are inlined. It stops at one that `isGiven`. */
export function resolve(value: Value, isGiven?: (value: Value) => boolean): Value {
  for (let at = value; ;) {
    if (isGiven?.(at)) return at;
    const { replacements, name, scope } = lower(at.operation);
    if (!replacements) return at;
    if (at.index >= replacements.length) throw damaged(`node ${quoted(name)} has no output ${at.index}`);
    scope.library.spend(1);
    at = replacements[at.index];
  }
}

/** Where a value comes from, through all that only passes it on. */
export function origin(value: Value): Value {
  let at = resolve(value);
  while (/^(Identity|Forward)$/.test(at.operation.op) && at.operation.inputs.length > 0) {
    at.operation.scope.library.spend(1);
    at = resolve(at.operation.inputs[0]);
  }
  return at;
}
