// How the tensors of a function's arguments, or of its result, are nested and named in TensorFlow.

import type { Spec } from '../../../protocol/shape.js';
import type { Nesting } from '../../../trace/nesting.js';
import { Names } from './names.js';

/** A number is the index of a tensor. A Map has its keys in the order in which Python flattens a dict. */
export type Tree = number | null | readonly Tree[] | ReadonlyMap<string, Tree>;

/** A size of -1 is the batch size. */
export interface NamedSpec extends Spec {
  readonly name: string;
}

export interface NestedSpecs {
  readonly tree: Tree;
  readonly specs: readonly NamedSpec[];
}

export interface VariableSpec extends NamedSpec {
  readonly trainable: boolean;
}

/** What an exported function takes, gives and keeps. */
export interface FunctionInterface {
  readonly inputs: NestedSpecs;
  readonly outputs: NestedSpecs;
  readonly variables: readonly VariableSpec[];
}

/** Python sorts strings by code point, and JavaScript by UTF-16 unit. */
const codePoints = (text: string): string =>
  Array.from(text, (letter) => letter.codePointAt(0)!.toString(16).padStart(6, '0')).join('');

const dictOf = (entries: readonly (readonly [string, Tree])[]): ReadonlyMap<string, Tree> =>
  new Map(entries.toSorted(([a], [b]) => (codePoints(a) < codePoints(b) ? -1 : 1)));

/** A leaf that is no tensor becomes `null`. With `dropsOthers`, it is left out, and so is a container without tensors. */
export function treeOf(nesting: Nesting, isTensor: (leaf: unknown) => boolean, dropsOthers: boolean): Tree {
  const isKept = (tree: Tree): boolean => !dropsOthers || pathsOf(tree).length > 0;
  function visit(value: unknown): Tree {
    if (typeof value === 'number' || value === null) return value;
    if (Array.isArray(value)) return value.map(visit).filter(isKept);
    const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value as object);
    const names = new Names((key) => key);
    return dictOf(
      entries
        .map(([key, entry]) => [names.take(String(key)), visit(entry)] as const)
        .filter(([, tree]) => isKept(tree)),
    );
  }
  let count = 0;
  return visit(nesting.with(nesting.leaves.map((leaf) => (isTensor(leaf) ? count++ : null))));
}

type Path = readonly (string | number)[];

/** The index of each tensor and the keys that lead to it, in Python's order. */
export function pathsOf(tree: Tree, path: Path = []): [index: number, path: Path][] {
  if (tree === null) return [];
  if (typeof tree === 'number') return [[tree, path]];
  return [...tree.entries()].flatMap(([key, inner]) => pathsOf(inner, [...path, key]));
}

/** Names each tensor: `image` in `[{ image }]`, `state_0` in `{ state: [x] }`, and `<prefix>_0` in `[x]`. */
export function namesOf(tree: Tree, prefix: string): string[] {
  const names: string[] = [];
  for (const [index, path] of pathsOf(tree)) {
    const firstKey = path.findIndex((key) => typeof key === 'string');
    names[index] = (firstKey >= 0 ? path.slice(firstKey) : [prefix, ...(path.length > 0 ? path : [0])]).join(
      '_',
    );
  }
  return names;
}

export const byName = (specs: readonly NamedSpec[]): Tree => dictOf(specs.map(({ name }, i) => [name, i]));
