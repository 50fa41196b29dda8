// Inlines calls, and gives branches and loops their bodies. Only the nodes that something needs are ever lowered.

import { damaged, quoted } from '../../../io/errors.js';
import type { FunctionDef, NodeDef } from '../graph-def.js';
import { assertionsBehind } from './assertions.js';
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

/** Gives a test of whether a node, or one in the functions that it calls, has such an op. */
function containing(op: RegExp): (operation: Operation) => boolean {
  const known = new WeakMap<FunctionDef, boolean>();
  const contains = (node: NodeDef, scope: Scope, depth: number): boolean =>
    op.test(node.op) ||
    functionsIn(node).some((name) => {
      const f = scope.library.functions.get(name);
      if (!f || depth > 100) return false;
      if (!known.has(f)) {
        known.set(f, false);
        known.set(
          f,
          f.nodeDef.some((inner) => contains(inner, scope, depth + 1)),
        );
      }
      return known.get(f)!;
    });
  return ({ definition, scope }) => contains(definition, scope, 0);
}

const assigns = containing(ASSIGNMENT);
const asserts = containing(/^Assert$/);

const isOrdered = (operation: Operation): boolean =>
  ORDERED.test(operation.definition.op) || CALL.test(operation.definition.op) || assigns(operation);

type Edges = Pick<Operation, 'controls' | 'assertions'>;

/** A control edge matters to the order of reads and assignments, or leads to assertions. Those to prints are dropped. */
const edgesTo = (sources: readonly Operation[]): Edges => ({
  controls: sources.filter(isOrdered),
  assertions: sources.filter((each) => !isOrdered(each)).flatMap((each) => assertionsBehind(each, asserts)),
});

/** The same value, behind these edges. */
function after({ controls, assertions }: Edges, value: Value, scope: Scope): Value {
  if (controls.length + assertions.length === 0) return value;
  return Object.assign(scope.made('Forward', value.operation.name, [value]), {
    controls,
    assertions,
  }).output();
}

function callIn(scope: Scope, name: string, args: readonly Value[]): { results: Value[]; effects: Edges } {
  const called = scope.call(name, args);
  const effects = edgesTo(called.effects);
  return { results: called.results.map((result) => after(effects, result, scope)), effects };
}

function inline(call: Operation, name: string): void {
  const { scope, controls, assertions, inputs } = call;
  const { results, effects } = callIn(
    scope,
    name,
    inputs.map((input) => after(call, input, scope)),
  );
  [call.op, call.inputs, call.replacements] = ['NoOp', [], results];
  call.controls = [...controls, ...effects.controls];
  call.assertions = [...assertions, ...effects.assertions];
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
  Object.assign(operation, edgesTo(scope.controlsOf(operation)));
  const flow = CONTROL_FLOW.exec(op);
  if (flow) giveBodies(operation, flow[1]);
  else if (CALL.test(op)) inline(operation, attrs.get('f')?.func?.name ?? '');
  else if (scope.library.functions.has(op)) inline(operation, op);
  else if (op === 'IdentityN')
    operation.replacements = operation.inputs.map((input) => {
      const copy = scope.made('Identity', name, [input]);
      [copy.controls, copy.assertions] = [operation.controls, operation.assertions];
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
