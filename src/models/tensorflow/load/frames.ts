// TensorFlow 1 spells branches and loops with Switch and Merge nodes, and so does freezing in TensorFlow 2.
// This turns them back into If and While.

import { DEEPEST } from '../../../graph/attributes.js';
import { damaged, quoted } from '../../../io/errors.js';
import { isVariable, type Operation, type Value } from './operation.js';

const malformed = ({ name }: Operation): Error =>
  damaged(`node ${quoted(name)} is not part of a well-formed branch or loop`);

// Lowering rewrites nodes in place, so everything here reads them as the file has them.
const opOf = ({ definition }: Operation): string => definition.op;
const inputsOf = (operation: Operation): Value[] => operation.scope.inputsOf(operation);

const inputFrom = (operation: Operation | undefined, op: string): Operation | undefined =>
  operation && inputsOf(operation).find((input) => opOf(input.operation) === op)?.operation;

/** Visits each node once, from `roots` back through the nodes that `next` gives. */
function search(roots: readonly Operation[], next: (operation: Operation) => readonly Operation[]): void {
  const seen = new Set(roots);
  for (const operation of seen) for (const source of next(operation)) seen.add(source);
}

const sourcesOf = (operation: Operation): Operation[] =>
  operation.definition.input.length > 0 ? inputsOf(operation).map((input) => input.operation) : [];

/** Each variable of a loop goes Enter, Merge, Switch, and from there to Exit or through the body to NextIteration. */
export function raiseLoop(first: Operation): void {
  if (first.replacements) return;
  const { scope } = first;
  const gateOf = (exit: Operation): Operation | undefined => inputFrom(exit, 'Switch');
  const test = inputFrom(gateOf(first), 'LoopCond');
  const frame = inputFrom(inputFrom(gateOf(first), 'Merge'), 'Enter')?.text('frame_name');
  if (!test || frame === undefined) throw malformed(first);
  const isOwnGate = (operation?: Operation): boolean =>
    operation !== undefined && opOf(operation) === 'Switch' && inputFrom(operation, 'LoopCond') === test;
  const isOwnEnter = (operation?: Operation): boolean =>
    operation !== undefined && opOf(operation) === 'Enter' && operation.text('frame_name') === frame;
  scope.library.spend(scope.operations.size >> 4);
  const exits = [...scope.operations.values()].filter(
    (each) => opOf(each) === 'Exit' && isOwnGate(gateOf(each)),
  );

  const [merges, gates, constants]: Operation[][] = [[], [], []];
  search([...exits, test], (operation) => {
    if (isOwnGate(operation)) gates.push(operation);
    if (
      opOf(operation) === 'Merge' &&
      isOwnEnter(inputFrom(operation, 'Enter')) &&
      inputFrom(operation, 'NextIteration')
    ) {
      merges.push(operation);
      return [inputFrom(operation, 'NextIteration')!];
    }
    if (!isOwnEnter(operation)) return sourcesOf(operation);
    constants.push(operation);
    return [];
  });

  const firstInput = (operation: Operation): Value => {
    const [input] = inputsOf(operation);
    if (!input) throw malformed(operation);
    return input;
  };
  const parameters = [
    ...merges.map((merge) => [
      merge.output(),
      ...gates.filter((gate) => inputFrom(gate, 'Merge') === merge).map((gate) => gate.output(1)),
    ]),
    ...constants.map((enter) => [enter.output()]),
  ];
  const entered = [...merges.map((merge) => inputFrom(merge, 'Enter')!), ...constants].map(firstInput);
  const next = merges.map((merge) => firstInput(inputFrom(merge, 'NextIteration')!));
  const loop = scope.made('While', frame || first.name, entered);
  loop.bodies = [
    { name: `${frame}/condition`, parameters, results: [firstInput(test)] },
    { name: `${frame}/body`, parameters, results: [...next, ...constants.map((enter) => enter.output())] },
  ];
  for (const exit of exits) {
    const place = merges.indexOf(inputFrom(gateOf(exit), 'Merge')!);
    if (place < 0) throw malformed(exit);
    exit.replacements = [loop.output(place)];
  }
}

interface Side {
  readonly predicate: Value;
  readonly isTrue: boolean;
}

const isBranching = (operation: Operation, op: string): boolean =>
  opOf(operation) === op && !inputFrom(operation, op === 'Switch' ? 'LoopCond' : 'NextIteration');

function predicateOf(gate: Operation): Value {
  let [, predicate] = inputsOf(gate);
  while (predicate && opOf(predicate.operation) === 'Identity') [predicate] = inputsOf(predicate.operation);
  if (!predicate) throw malformed(gate);
  return predicate;
}

/** The innermost branch that a value lies in. One that is nested in it lies where its predicate does. */
function sideOf(value: Value, depth: number): Side | undefined {
  const seen = new Set([value]);
  for (const { operation, index } of seen) {
    if (isBranching(operation, 'Switch')) return { predicate: predicateOf(operation), isTrue: index === 1 };
    const inner = isBranching(operation, 'Merge') && sidesOf(operation, depth + 1)[0];
    const controls = operation.scope.controlsOf(operation).map((control) => control.output());
    for (const source of inner ? [inner.predicate] : [...inputsOf(operation), ...controls]) seen.add(source);
  }
  return undefined;
}

function sidesOf(merge: Operation, depth = 0): (Side | undefined)[] {
  if (depth > DEEPEST) throw malformed(merge);
  const inputs = inputsOf(merge);
  return inputs.length === 2 ? inputs.map((input) => sideOf(input, depth)) : [];
}

export function raiseBranch(merge: Operation): void {
  const inputs = inputsOf(merge);
  // An optimizer has removed the branch that is never taken.
  if (inputs.length === 1) return void (merge.op = 'Identity');
  const [a, b] = isBranching(merge, 'Merge') ? sidesOf(merge) : [];
  if (!a || !b || a.predicate !== b.predicate || a.isTrue === b.isTrue) throw malformed(merge);

  const [args, parameters]: [Value[], Value[][]] = [[], []];
  search(sourcesOf(merge), (operation) => {
    if (isBranching(operation, 'Switch') && predicateOf(operation) === a.predicate) {
      args.push(inputsOf(operation)[0]);
      parameters.push([operation.output(0), operation.output(1)]);
    } else if (isVariable(operation) || /^(Const|Placeholder|Parameter|Forward)$/.test(opOf(operation))) {
      args.push(operation.output());
      parameters.push([operation.output()]);
    } else return sourcesOf(operation);
    return [];
  });
  [merge.op, merge.inputs] = ['If', [a.predicate, ...args]];
  merge.bodies = (a.isTrue ? inputs : inputs.toReversed()).map((result, i) => ({
    name: `${merge.name}/${i === 0 ? 'then' : 'else'}`,
    parameters,
    results: [result],
  }));
}
