// TensorFlow 1 builds branches and loops from Switch and Merge nodes, and so does freezing in TensorFlow 2. This turns
// them back into If and While. Linking changes nodes in place, so everything here reads them as the file has them.

import { hasCheck, hasChecksIn } from './assertions.js';
import type { TfNode, TfValue } from './node.js';
import {
  branchesOf,
  inputFrom,
  isMergeOfBranch,
  isSwitchOfBranch,
  malformed,
  opOf,
  predicateOf,
  sourcesOf,
} from './v1-branches.js';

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

/** Only the first input of an Assert counts. The others are for its message. */
const operandsOf = (node: TfNode): TfNode[] =>
  sourcesOf(node).slice(0, opOf(node) === 'Assert' ? 1 : undefined);

/** The assertions that run before `roots`, back to the edge of a branch or a loop. They may read values that nothing else there does. */
function checksBefore(roots: readonly TfNode[], isEdge: (node: TfNode) => boolean): TfNode[] {
  const checks: TfNode[] = [];
  search(hasChecksIn(roots[0].scope) ? roots : [], (node) => {
    if (isEdge(node)) return [];
    if (hasCheck(node)) checks.push(node);
    return [...sourcesOf(node), ...node.controlsInFile()];
  });
  return checks;
}

/** An assertion on strings is left out later, so they need not be brought in for it. */
const isText = (node: TfNode): boolean => node.attrs.T === 'string';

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
  const roots = [...exits, condition];
  const checks = checksBefore(roots, isOwnEnter);
  search([...roots, ...checks], (node) => {
    if (isOwnSwitch(node)) switches.push(node);
    if (opOf(node) === 'Merge' && isOwnEnter(inputFrom(node, 'Enter')) && inputFrom(node, 'NextIteration')) {
      merges.push(node);
      return [inputFrom(node, 'NextIteration')!];
    }
    if (!isOwnEnter(node)) return operandsOf(node);
    if (!isText(node)) constants.push(node);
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

/** Makes an If of a Merge. Its arguments are the values that the Switches of the same predicate let in. */
export function rewriteMerge(merge: TfNode): void {
  const inputs = merge.inputsInFile();
  // An optimizer has removed the branch that is never taken.
  if (inputs.length === 1) return void (merge.op = 'Identity');
  const [a, b] = isMergeOfBranch(merge) ? branchesOf(merge) : [];
  if (!a || !b || a.predicate !== b.predicate || a.isTrue === b.isTrue) throw malformed(merge);

  const [args, parameters]: [TfValue[], TfValue[][]] = [[], []];
  const isOwnSwitch = (node: TfNode): boolean => isSwitchOfBranch(node) && predicateOf(node) === a.predicate;
  const isSource = (node: TfNode): boolean =>
    node.isVariable || /^(Const|Placeholder|Parameter|Forward)$/.test(node.definition.op);
  const checks = checksBefore(sourcesOf(merge), (node) => isOwnSwitch(node) || isSource(node));
  search([...sourcesOf(merge), ...checks], (node) => {
    if (isOwnSwitch(node)) {
      if (isText(node)) return [];
      args.push(firstInput(node));
      parameters.push([node.output(0), node.output(1)]);
    } else if (isSource(node)) {
      args.push(node.output());
      parameters.push([node.output()]);
    } else return operandsOf(node);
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
