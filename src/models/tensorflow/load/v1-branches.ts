// Finds which branch of TensorFlow 1's Switch and Merge nodes a value lies in. It reads nodes as the file has them.

import { DEEPEST } from '../../../graph/attributes.js';
import { damaged, quoted } from '../../../io/errors.js';
import type { TfNode, TfValue } from './node.js';

export const malformed = ({ name }: TfNode): Error =>
  damaged(`node ${quoted(name)} is not part of a well-formed branch or loop`);

export const opOf = (node: TfNode | undefined): string | undefined => node?.definition.op;

export const sourcesOf = (node: TfNode): TfNode[] => node.inputsInFile().map((input) => input.node);

export const inputFrom = (node: TfNode | undefined, op: string): TfNode | undefined =>
  node && sourcesOf(node).find((source) => opOf(source) === op);

/** The nodes that run only when `predicate` is true, or only when it is false. */
interface Branch {
  readonly predicate: TfValue;
  readonly isTrue: boolean;
}

// Loops have both of these ops too.
export const isSwitchOfBranch = (node: TfNode): boolean =>
  opOf(node) === 'Switch' && !inputFrom(node, 'LoopCond');
export const isMergeOfBranch = (node: TfNode): boolean =>
  opOf(node) === 'Merge' && !inputFrom(node, 'NextIteration');

export function predicateOf(node: TfNode): TfValue {
  let [, predicate] = node.inputsInFile();
  while (predicate && opOf(predicate.node) === 'Identity') [predicate] = predicate.node.inputsInFile();
  if (!predicate) throw malformed(node);
  return predicate;
}

/** The innermost branch that computes a value. The search steps over a finished If by going on from its predicate. */
export function branchOf(value: TfValue, depth: number): Branch | undefined {
  const seen = new Set([value]);
  for (const { node, index } of seen) {
    if (isSwitchOfBranch(node)) return { predicate: predicateOf(node), isTrue: index === 1 };
    const inner = isMergeOfBranch(node) && branchesOf(node, depth + 1)[0];
    const controls = node.controlsInFile().map((control) => control.output());
    for (const source of inner ? [inner.predicate] : [...node.inputsInFile(), ...controls]) seen.add(source);
  }
  return undefined;
}

export function branchesOf(merge: TfNode, depth = 0): (Branch | undefined)[] {
  if (depth > DEEPEST) throw malformed(merge);
  const inputs = merge.inputsInFile();
  return inputs.length === 2 ? inputs.map((input) => branchOf(input, depth)) : [];
}
