// Finds the assertions that a control edge leads to. TensorFlow wraps most of them in a branch, so that the data for
// their messages is copied only on failure. Here each becomes a plain Assert of its condition.

import type { NodeDef } from '../model_pb.js';
import { textIn } from './attributes.js';
import type { TfNode, TfValue } from './node.js';

const DOES_NO_WORK = /^(Const|Identity|NoOp)$/;

const sourcesOf = (node: TfNode): TfNode[] => [
  ...node.inputsInFile().map((input) => input.node),
  ...node.controlsInFile(),
];

function beforeIdentities(value: TfValue): TfValue {
  let at = value;
  while (at.node.definition.op === 'Identity' && at.node.inputsInFile().length > 0)
    [at] = at.node.inputsInFile();
  return at;
}

/** Its message is made of the string constants among the inputs of `source`, which say what was asserted. */
function plainAssert(
  source: NodeDef,
  nodeNamed: (name: string) => NodeDef | undefined,
  condition: TfValue,
): TfNode {
  const texts = source.input
    .flatMap((input) => nodeNamed(input.split(':')[0])?.attr.value?.tensor?.stringVal ?? [])
    .map((bytes) => textIn(bytes.subarray(0, 300)).trim());
  const assertion = condition.node.scope.newNode('Assert', source.name, [condition]);
  assertion.message = texts.filter(Boolean).slice(0, 3).join(' ');
  return assertion;
}

const plainCopy = ({ definition, scope }: TfNode, condition: TfValue): TfNode =>
  plainAssert(definition, (name) => scope.nodes.get(name)?.definition, condition);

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
  return plainAssert(work[0], (name) => onFalse.nodeDef.find((node) => node.name === name), condition);
}

/** Recognises TensorFlow 1's form of that, in which the Assert reads the false output of `Switch(condition, condition)`. */
function wrappedInMerge(merge: TfNode): TfNode[] {
  const seen = new Set(sourcesOf(merge));
  for (const node of seen)
    if (DOES_NO_WORK.test(node.definition.op)) for (const source of sourcesOf(node)) seen.add(source);
  return [...seen].flatMap((node) => {
    const [asserted] = node.definition.op === 'Assert' ? node.inputsInFile().map(beforeIdentities) : [];
    if (asserted?.node.definition.op !== 'Switch' || asserted.index !== 0) return [];
    const [data, predicate] = asserted.node.inputsInFile().map(beforeIdentities);
    return data && data === predicate ? plainCopy(node, data) : [];
  });
}

const foundBehind = new WeakMap<TfNode, readonly TfNode[]>();

/** Gives plain Asserts, and any other branch or loop that has an Assert inside. */
export function assertionsBehind(
  control: TfNode,
  hasAssertInside: (node: TfNode) => boolean,
): readonly TfNode[] {
  if (foundBehind.has(control)) return foundBehind.get(control)!;
  const found: TfNode[] = [];
  const seen = new Set([control]);
  for (const node of seen) {
    const { op } = node.definition;
    if (op === 'Assert')
      for (const condition of node.inputsInFile().slice(0, 1)) found.push(plainCopy(node, condition));
    else if (op === 'Merge') found.push(...wrappedInMerge(node));
    else if (DOES_NO_WORK.test(op)) for (const source of sourcesOf(node)) seen.add(source);
    else if (/^(If|Case|While)$/.test(op) && hasAssertInside(node)) found.push(wrappedInIf(node) ?? node);
  }
  foundBehind.set(control, found);
  return found;
}
