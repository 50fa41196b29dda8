// How the tensors of a function's arguments, or of its result, are nested and named in TensorFlow.

import type { Spec } from '../../../protocol/shape.js';
import type { Nesting } from '../../../trace/nesting.js';
import { Names } from './names.js';

/** A number is the index of a tensor. A Map has its keys in the order in which Python flattens a dict. */
export type Tree = number | null | readonly Tree[] | ReadonlyMap<string, Tree>;

/** A size of -1 is the batch size. */
export interface Port extends Spec {
  readonly name: string;
}

export interface Side {
  readonly tree: Tree;
  readonly ports: readonly Port[];
}

const codePoints = (text: string): string =>
  Array.from(text, (letter) => letter.codePointAt(0)!.toString(16).padStart(6, '0')).join('');

export const dictOf = (entries: readonly (readonly [string, Tree])[]): ReadonlyMap<string, Tree> =>
  new Map(entries.toSorted(([a], [b]) => (codePoints(a) < codePoints(b) ? -1 : 1)));

/** Any other leaf than a tensor is `null`, or is left out if it `dropsOthers`, as is whatever then is empty. */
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

/** The index of each tensor and the way to it, in Python's order. */
export function pathsOf(tree: Tree, path: Path = []): [index: number, path: Path][] {
  if (tree === null) return [];
  if (typeof tree === 'number') return [[tree, path]];
  return [...tree.entries()].flatMap(([key, inner]) => pathsOf(inner, [...path, key]));
}

/** `image` for `[{ image }]`, `state_0` for `{ state: [x] }`, and without any key, the prefix and the position. */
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

export const byName = (ports: readonly Port[]): Tree => dictOf(ports.map(({ name }, i) => [name, i]));
