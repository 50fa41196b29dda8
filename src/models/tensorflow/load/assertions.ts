// Finds the assertions that a control edge leads to. TensorFlow wraps most of them in a branch, so that the data for
// their messages is copied only on failure. Here each becomes a plain Assert of its condition.

import { DEEPEST } from '../../../graph/attributes.js';
import type { NodeDef } from '../model_pb.js';
import { textIn } from './attributes.js';
import { containing } from './functions.js';
import type { TfNode, TfValue } from './node.js';
import type { Scope } from './scope.js';
import { branchOf, isMergeOfBranch, malformed } from './v1-branches.js';

const DOES_NO_WORK = /^(Const|Identity|NoOp)$/;
const CHECKS_NUMBERS = /^CheckNumerics(V2)?$/;
/** Through these, TensorFlow 1 brings values into a branch or a loop. What lies before them is outside it. */
const ENTRANCE = /^(Switch|Enter|LoopCond|NextIteration)$/;

export const hasCheck = containing(/^(Assert|CheckNumerics(V2)?)$/);

const scopesWithChecks = new WeakMap<Scope, boolean>();

export function hasChecksIn(scope: Scope): boolean {
  if (!scopesWithChecks.has(scope)) scopesWithChecks.set(scope, [...scope.nodes.values()].some(hasCheck));
  return scopesWithChecks.get(scope)!;
}

const sourcesOf = (node: TfNode): TfValue[] => [
  ...node.inputsInFile(),
  ...node.controlsInFile().map((control) => control.output()),
];

function beforeIdentities(value: TfValue): TfValue {
  let at = value;
  while (at.node.definition.op === 'Identity' && at.node.inputsInFile().length > 0)
    [at] = at.node.inputsInFile();
  return at;
}

/** The string constants among the inputs of an Assert, which say what was asserted. */
function messageOf({ input }: NodeDef, nodeNamed: (name: string) => NodeDef | undefined): string {
  const texts = input
    .flatMap((name) => nodeNamed(name.split(':')[0])?.attr.value?.tensor?.stringVal ?? [])
    .map((bytes) => textIn(bytes.subarray(0, 300)).trim());
  return texts.filter(Boolean).slice(0, 3).join(' ');
}

const plainAssert = (scope: Scope, name: string, condition: TfValue, message: string): TfNode =>
  Object.assign(scope.newNode('Assert', name, [condition]), { message });

/** Recognises an If that does nothing when its condition is true, and otherwise asserts that same condition. */
function wrappedInIf(wrapper: TfNode): TfNode | undefined {
  const { then_branch, else_branch } = wrapper.definition.attr;
  const [onTrue, onFalse] = [then_branch, else_branch].map((branch) =>
    wrapper.scope.file.functions.get(branch?.func?.name ?? ''),
  );
  const work = [...(onTrue?.nodeDef ?? []), ...(onFalse?.nodeDef ?? [])].filter(
    ({ op }) => !DOES_NO_WORK.test(op),
  );
  if (work.length !== 1 || work[0].op !== 'Assert' || !onFalse?.nodeDef.includes(work[0])) return undefined;
  const [condition, ...args] = wrapper.inputsInFile();
  const asserted = args[onFalse.signature?.inputArg.findIndex(({ name }) => name === work[0].input[0]) ?? -1];
  if (!asserted || beforeIdentities(asserted) !== beforeIdentities(condition)) return undefined;
  const message = messageOf(work[0], (name) => onFalse.nodeDef.find((node) => node.name === name));
  return plainAssert(wrapper.scope, work[0].name, condition, message);
}

/** The assertions in the branches that end at a Merge. Each counts only when its branch is the one that is taken. */
function inBranchesOf(merge: TfNode, depth: number): TfNode[] {
  if (depth > DEEPEST) throw malformed(merge);
  const { scope } = merge;
  return sourcesOf(merge).flatMap((source) => {
    const branch = branchOf(source, depth);
    if (!branch) return [];
    const found: TfNode[] = [];
    const seen = new Set([source.node]);
    for (const node of seen) {
      found.push(...ownAssertions(node, depth + 1).filter(({ op }) => op === 'Assert'));
      if (!isBoundary(node)) for (const each of sourcesOf(node)) seen.add(each.node);
    }
    return found.map(({ name, inputs, message }) => {
      const { predicate, isTrue } = branch;
      const isSkipped = isTrue
        ? scope.newNode('LogicalNot', `${name}/skipped`, [predicate]).output()
        : predicate;
      const holds = scope.newNode('LogicalOr', `${name}/holds`, [isSkipped, ...inputs]);
      return plainAssert(scope, name, holds.output(), message);
    });
  });
}

const isBoundary = ({ definition: { op } }: TfNode): boolean =>
  ENTRANCE.test(op) || op === 'Merge' || op === 'Exit';

/** What the node itself asserts, as plain Asserts, or as a call, a branch or a loop that has some inside. */
function ownAssertions(node: TfNode, depth: number): TfNode[] {
  const { definition, scope, name } = node;
  const { op } = definition;
  const [first] = node.inputsInFile();
  if (!first) return hasCheck(node) && op !== 'Assert' ? [node] : [];
  if (op === 'Assert')
    return [
      plainAssert(
        scope,
        name,
        first,
        messageOf(definition, (each) => scope.nodes.get(each)?.definition),
      ),
    ];
  if (CHECKS_NUMBERS.test(op)) {
    const isFinite = scope.newNode('IsFinite', `${name}/finite`, [first]).output();
    return [plainAssert(scope, name, isFinite, `${String(node.attrs.message)}: found a NaN or an infinity`)];
  }
  if (op === 'Merge') return isMergeOfBranch(node) ? inBranchesOf(node, depth) : [];
  // The loop is rebuilt when something reads its Exit.
  if (op === 'Exit') return [scope.newNode('Forward', name, [node.output()])];
  return hasCheck(node) ? [wrappedInIf(node) ?? node] : [];
}

const standIns = new WeakMap<TfNode, TfNode>();

/**
 * A node that stands for all assertions that run up to `control`, if there can be any. It looks at the inputs of
 * `control` only when it is linked, so a chain of any length needs no recursion, and is followed once.
 */
export function assertionsBehind(control: TfNode): TfNode[] {
  if (!hasChecksIn(control.scope)) return [];
  if (!standIns.has(control)) {
    const standIn = control.scope.newNode('NoOp', control.name);
    standIn.link = () => {
      standIn.link = () => undefined;
      const earlier = isBoundary(control)
        ? []
        : sourcesOf(control).filter(({ node }) => node.scope === control.scope);
      standIn.assertions = [
        ...ownAssertions(control, 0),
        ...earlier.flatMap(({ node }) => assertionsBehind(node)),
      ];
    };
    standIns.set(control, standIn);
  }
  return [standIns.get(control)!];
}
