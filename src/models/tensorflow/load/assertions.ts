// Finds the assertions that a control edge stands for. TensorFlow wraps most of them in a branch, which spares
// copying the data for their messages, and here each becomes a plain Assert of its condition.

import type { NodeDef } from '../graph-def.js';
import type { Operation, Value } from './operation.js';
import type { Scope } from './scope.js';

const DOES_NO_WORK = /^(Const|Identity|NoOp)$/;

const nodeNameIn = (reference: string): string => reference.split(':')[0];

/** Lowering rewrites nodes in place, so everything here reads them as the file has them. */
const inputsOf = (operation: Operation): Value[] => operation.scope.inputsOf(operation);

const sourcesOf = (operation: Operation): Operation[] => [
  ...inputsOf(operation).map((input) => input.operation),
  ...operation.scope.controlsOf(operation),
];

function beforeIdentities(value: Value): Value {
  let at = value;
  while (at.operation.definition.op === 'Identity' && inputsOf(at.operation).length > 0)
    [at] = inputsOf(at.operation);
  return at;
}

/** Its name, and the texts among its data, which say what was asserted. */
function plainAssert(
  source: NodeDef,
  nodeNamed: (name: string) => NodeDef | undefined,
  condition: Value,
): Operation {
  const texts = source.input
    .flatMap((input) => nodeNamed(nodeNameIn(input))?.attr.get('value')?.tensor?.strings ?? [])
    .map((bytes) => new TextDecoder().decode(bytes.subarray(0, 300)).trim());
  const assertion = condition.operation.scope.made('Assert', source.name, [condition]);
  assertion.message = texts.filter(Boolean).slice(0, 3).join(' ');
  return assertion;
}

const definitionsIn = (scope: Scope) => (name: string) => scope.operations.get(name)?.definition;

/** An If that does nothing where its condition holds, and else asserts that same condition. */
function guardedByIf(guard: Operation): Operation[] | undefined {
  const [onTrue, onFalse] = ['then_branch', 'else_branch'].map((name) =>
    guard.scope.library.functions.get(guard.attrs.get(name)?.func?.name ?? ''),
  );
  const work = [...(onTrue?.nodeDef ?? []), ...(onFalse?.nodeDef ?? [])].filter(
    ({ op }) => !DOES_NO_WORK.test(op),
  );
  if (work.length !== 1 || work[0].op !== 'Assert' || !onFalse?.nodeDef.includes(work[0])) return undefined;
  const [condition, ...args] = inputsOf(guard);
  const asserted = args[onFalse.signature?.inputArg.findIndex(({ name }) => name === work[0].input[0]) ?? -1];
  if (!asserted || beforeIdentities(asserted) !== beforeIdentities(condition)) return undefined;
  return [plainAssert(work[0], (name) => onFalse.nodeDef.find((node) => node.name === name), condition)];
}

/** The same as TensorFlow 1 spells it: the Assert takes the false side of a Switch of the condition by itself. */
function guardedByMerge(merge: Operation): Operation[] {
  const { scope } = merge;
  const seen = new Set(sourcesOf(merge));
  for (const each of seen)
    if (DOES_NO_WORK.test(each.definition.op)) for (const source of sourcesOf(each)) seen.add(source);
  return [...seen].flatMap((each) => {
    const [asserted] = each.definition.op === 'Assert' ? inputsOf(each).map(beforeIdentities) : [];
    if (asserted?.operation.definition.op !== 'Switch' || asserted.index !== 0) return [];
    const [data, predicate] = inputsOf(asserted.operation).map(beforeIdentities);
    return data && data === predicate ? plainAssert(each.definition, definitionsIn(scope), data) : [];
  });
}

function find(control: Operation, holdsAssert: (operation: Operation) => boolean): Operation[] {
  const found: Operation[] = [];
  const seen = new Set([control]);
  for (const operation of seen) {
    const { definition, scope } = operation;
    if (definition.op === 'Assert')
      found.push(
        ...inputsOf(operation)
          .slice(0, 1)
          .map((condition) => plainAssert(definition, definitionsIn(scope), condition)),
      );
    else if (definition.op === 'Merge') found.push(...guardedByMerge(operation));
    else if (DOES_NO_WORK.test(definition.op)) for (const source of sourcesOf(operation)) seen.add(source);
    else if (/^(If|Case|While)$/.test(definition.op) && holdsAssert(operation))
      found.push(...(guardedByIf(operation) ?? [operation]));
  }
  return found;
}

const assertionsByControl = new WeakMap<Operation, readonly Operation[]>();

/** Plain Asserts, and the branches and loops for which `holdsAssert` holds. */
export function assertionsBehind(
  control: Operation,
  holdsAssert: (operation: Operation) => boolean,
): readonly Operation[] {
  if (!assertionsByControl.has(control)) assertionsByControl.set(control, find(control, holdsAssert));
  return assertionsByControl.get(control)!;
}
