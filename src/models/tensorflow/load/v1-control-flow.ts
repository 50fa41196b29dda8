// TensorFlow 1 builds branches and loops from Switch and Merge nodes, and so does freezing in TensorFlow 2. This turns
// them back into If and While. Linking changes nodes in place, so everything here reads them as the file has them.

import { DEEPEST } from '../../../graph/attributes.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { TfNode, TfValue } from './node.js';

const malformed = ({ name }: TfNode): Error =>
  damaged(`node ${quoted(name)} is not part of a well-formed branch or loop`);

const opOf = (node: TfNode | undefined): string | undefined => node?.definition.op;

const sourcesOf = (node: TfNode): TfNode[] => node.inputsInFile().map((input) => input.node);

const inputFrom = (node: TfNode | undefined, op: string): TfNode | undefined =>
  node && sourcesOf(node).find((source) => opOf(source) === op);

function firstInput(node: TfNode): TfValue {
  const [input] = node.inputsInFile();
  if (!input) throw malformed(node);
  return input;
}

/** Visits each node once, from `roots` back through the nodes that `visit` gives. */
function search(roots: readonly TfNode[], visit: (node: TfNode) => readonly TfNode[]): void {
  const seen = new Set(roots);
  for (const node of seen) for (const source of visit(node)) seen.add(source);
}

/**
 * Makes a While of the loop that an Exit belongs to, and replaces all its Exits. Each variable of a loop passes Enter,
 * Merge and Switch. From there it goes to Exit, or through the body and NextIteration back to Merge.
 */
export function rewriteExit(first: TfNode): void {
  if (first.replacements) return;
  const { scope } = first;
  const switchOf = (exit: TfNode): TfNode | undefined => inputFrom(exit, 'Switch');
  const condition = inputFrom(switchOf(first), 'LoopCond');
  const frameOf = (enter: TfNode): string => String(enter.attrs.frame_name ?? '');
  const firstEnter = inputFrom(inputFrom(switchOf(first), 'Merge'), 'Enter');
  if (!condition || !firstEnter) throw malformed(first);
  const frame = frameOf(firstEnter);
  const isOwnSwitch = (node?: TfNode): boolean =>
    opOf(node) === 'Switch' && inputFrom(node, 'LoopCond') === condition;
  const isOwnEnter = (node?: TfNode): boolean => opOf(node) === 'Enter' && frameOf(node!) === frame;
  first.budget.spend(scope.nodes.size >> 4);
  const exits = [...scope.nodes.values()].filter(
    (node) => opOf(node) === 'Exit' && isOwnSwitch(switchOf(node)),
  );

  // An Enter that leads to no Merge brings in a value that the loop does not change.
  const [merges, switches, constants]: TfNode[][] = [[], [], []];
  search([...exits, condition], (node) => {
    if (isOwnSwitch(node)) switches.push(node);
    if (opOf(node) === 'Merge' && isOwnEnter(inputFrom(node, 'Enter')) && inputFrom(node, 'NextIteration')) {
      merges.push(node);
      return [inputFrom(node, 'NextIteration')!];
    }
    if (!isOwnEnter(node)) return sourcesOf(node);
    constants.push(node);
    return [];
  });

  const unchanged = constants.map((enter) => enter.output());
  const parameters = [
    ...merges.map((merge) => [
      merge.output(),
      ...switches.filter((node) => inputFrom(node, 'Merge') === merge).map((node) => node.output(1)),
    ]),
    ...unchanged.map((value) => [value]),
  ];
  const initial = [...merges.map((merge) => inputFrom(merge, 'Enter')!), ...constants].map(firstInput);
  const next = merges.map((merge) => firstInput(inputFrom(merge, 'NextIteration')!));
  const loop = scope.newNode('While', frame || first.name, initial);
  loop.bodies = [
    { name: `${frame}/condition`, parameters, results: [firstInput(condition)], nodes: [] },
    { name: `${frame}/body`, parameters, results: [...next, ...unchanged], nodes: [] },
  ];
  for (const exit of exits) {
    const index = merges.indexOf(inputFrom(switchOf(exit), 'Merge')!);
    if (index < 0) throw malformed(exit);
    exit.replacements = [loop.output(index)];
  }
}

/** The nodes that run only when `predicate` is true, or only when it is false. */
interface Branch {
  readonly predicate: TfValue;
  readonly isTrue: boolean;
}

// Loops have both of these ops too.
const isSwitchOfBranch = (node: TfNode): boolean => opOf(node) === 'Switch' && !inputFrom(node, 'LoopCond');
const isMergeOfBranch = (node: TfNode): boolean =>
  opOf(node) === 'Merge' && !inputFrom(node, 'NextIteration');

function predicateOf(node: TfNode): TfValue {
  let [, predicate] = node.inputsInFile();
  while (predicate && opOf(predicate.node) === 'Identity') [predicate] = predicate.node.inputsInFile();
  if (!predicate) throw malformed(node);
  return predicate;
}

/** The innermost branch that computes a value. The search steps over a finished If by going on from its predicate. */
function branchOf(value: TfValue, depth: number): Branch | undefined {
  const seen = new Set([value]);
  for (const { node, index } of seen) {
    if (isSwitchOfBranch(node)) return { predicate: predicateOf(node), isTrue: index === 1 };
    const inner = isMergeOfBranch(node) && branchesOf(node, depth + 1)[0];
    const controls = node.controlsInFile().map((control) => control.output());
    for (const source of inner ? [inner.predicate] : [...node.inputsInFile(), ...controls]) seen.add(source);
  }
  return undefined;
}

function branchesOf(merge: TfNode, depth = 0): (Branch | undefined)[] {
  if (depth > DEEPEST) throw malformed(merge);
  const inputs = merge.inputsInFile();
  return inputs.length === 2 ? inputs.map((input) => branchOf(input, depth)) : [];
}

/** Makes an If of a Merge. Its arguments are the values that the Switches of the same predicate let in. */
export function rewriteMerge(merge: TfNode): void {
  const inputs = merge.inputsInFile();
  // An optimizer has removed the branch that is never taken.
  if (inputs.length === 1) return void (merge.op = 'Identity');
  const [a, b] = isMergeOfBranch(merge) ? branchesOf(merge) : [];
  if (!a || !b || a.predicate !== b.predicate || a.isTrue === b.isTrue) throw malformed(merge);

  const [args, parameters]: [TfValue[], TfValue[][]] = [[], []];
  search(sourcesOf(merge), (node) => {
    if (isSwitchOfBranch(node) && predicateOf(node) === a.predicate) {
      args.push(firstInput(node));
      parameters.push([node.output(0), node.output(1)]);
    } else if (node.isVariable || /^(Const|Placeholder|Parameter|Forward)$/.test(node.definition.op)) {
      args.push(node.output());
      parameters.push([node.output()]);
    } else return sourcesOf(node);
    return [];
  });
  [merge.op, merge.inputs] = ['If', [a.predicate, ...args]];
  merge.bodies = (a.isTrue ? inputs : inputs.toReversed()).map((result, i) => ({
    name: `${merge.name}/${i === 0 ? 'then' : 'else'}`,
    parameters,
    results: [result],
    nodes: [],
  }));
}
