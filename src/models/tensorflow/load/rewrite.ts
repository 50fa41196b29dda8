// Rewrites a node as it is linked: a call is inlined, and a branch or a loop gets its bodies.

import { resolve, type Body } from '../../foreign-graph.js';
import { assertionsBehind } from './assertions.js';
import { containing } from './functions.js';
import type { TfNode, TfValue } from './node.js';
import type { Scope } from './scope.js';
import { rewriteExit, rewriteMerge } from './v1-control-flow.js';

const CALL = /^(Stateful)?PartitionedCall$/;
const CONTROL_FLOW = /^(?:Stateless)?(If|Case|While)$/;
const ASSIGNMENT =
  /^(Assign|Resource(Scatter|Apply|SparseApply|StridedSliceAssign)|Scatter(Nd)?(Update|Add|Sub)$)/;
const ORDERED = /^(NoOp|ReadVariableOp|ResourceGather|LookupTableImportV2|InitializeTableV2)$/;

const assigns = containing(ASSIGNMENT);

const isOrdered = (node: TfNode): boolean =>
  ORDERED.test(node.definition.op) || CALL.test(node.definition.op) || assigns(node);

type ControlEdges = Pick<TfNode, 'controls' | 'assertions'>;

/** A control edge is kept if it orders reads and assignments, or leads to assertions. Others, as to a print, are dropped. */
const edgesTo = (sources: readonly TfNode[]): ControlEdges => ({
  controls: sources.filter(isOrdered),
  assertions: sources.filter((node) => !isOrdered(node)).flatMap(assertionsBehind),
});

/** The same value, passed through a node that has these edges. */
function after({ controls, assertions }: ControlEdges, value: TfValue, scope: Scope): TfValue {
  if (controls.length + assertions.length === 0) return value;
  return Object.assign(scope.newNode('Forward', value.node.name, [value]), { controls, assertions }).output();
}

function callIn(
  scope: Scope,
  name: string,
  args: readonly TfValue[],
): { results: TfValue[]; effects: ControlEdges } {
  const called = scope.call(name, args);
  const effects = edgesTo(called.effects);
  return { results: called.results.map((result) => after(effects, result, scope)), effects };
}

/** The call stays as a NoOp, so that a control edge to it still waits for the function's effects. */
function inline(call: TfNode, name: string): void {
  const { scope, controls, assertions, inputs } = call;
  const args = inputs.map((input) => after(call, input, scope));
  const { results, effects } = callIn(scope, name, args);
  [call.op, call.inputs, call.replacements] = ['NoOp', [], results];
  call.controls = [...controls, ...effects.controls];
  call.assertions = [...assertions, ...effects.assertions];
}

function bodyOf(scope: Scope, name: string, count: number): Body<TfNode> {
  const args = Array.from({ length: count }, (_, i) => scope.newNode('Parameter', `input_${i}`).output());
  const { results, effects } = callIn(scope, name, args);
  // The results carry the effects, if there are any results. Among the controls are calls, which may assert too.
  const assertions = results.length > 0 ? [] : [...effects.assertions, ...effects.controls];
  return { name, parameters: args.map((arg) => [arg]), results, assertions, nodes: [] };
}

function addBodies(node: TfNode, op: string): void {
  const { attr } = node.definition;
  const named = op === 'If' ? [attr.then_branch, attr.else_branch] : [attr.cond, attr.body];
  const functions = op === 'Case' ? (attr.branches?.list?.func ?? []) : named.map((each) => each?.func);
  // The first input of a branch chooses the function, and is no argument of it.
  const count = op === 'While' ? node.inputs.length : Math.max(node.inputs.length - 1, 0);
  [node.op, node.bodies] = [op, functions.map((f) => bodyOf(node.scope, f?.name ?? '', count))];
}

export function rewrite(node: TfNode): void {
  const { op, scope, name, inputs } = node;
  const edges = edgesTo(node.controlsInFile());
  Object.assign(node, edges);
  const controlFlow = CONTROL_FLOW.exec(op);
  if (controlFlow) addBodies(node, controlFlow[1]);
  else if (CALL.test(op)) inline(node, node.definition.attr.f?.func?.name ?? '');
  else if (scope.file.functions.has(op)) inline(node, op);
  else if (op === 'IdentityN')
    node.replacements = inputs.map((input) =>
      Object.assign(scope.newNode('Identity', name, [input]), edges).output(),
    );
  else if (op === 'Exit') rewriteExit(node);
  else if (op === 'Merge') rewriteMerge(node);
  else if (/^(Real|Imag|ComplexAbs)$/.test(op) && inputs.length === 1 && inputs[0].node.op === 'RFFT')
    [node.op, node.inputs] = [`${op}OfRFFT`, inputs[0].node.inputsInFile()];
  else if (op === 'LookupTableFindV2' && inputs.length === 3) {
    const table = scope.file.tables.get(origin(inputs[0]).node);
    if (table) [node.op, node.inputs] = ['Lookup', [...table, ...inputs.slice(1)]];
  }
}

/** Where a value comes from, before all the nodes that only pass it on. */
export function origin(value: TfValue): TfValue {
  let at = resolve(value);
  while (/^(Identity|Forward)$/.test(at.node.op) && at.node.inputs.length > 0) {
    at.node.budget.spend(1);
    at = resolve(at.node.inputs[0]);
  }
  return at;
}
