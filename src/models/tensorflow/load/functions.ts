// Looks for ops inside the functions that a node calls.

import type { FunctionDef, NodeDef } from '../model_pb.js';
import type { TfNode } from './node.js';
import type { Scope } from './scope.js';

const functionsIn = ({ attr }: NodeDef): string[] =>
  Object.values(attr)
    .flatMap(({ func, list }) => (func ? [func] : (list?.func ?? [])))
    .map(({ name }) => name);

/** Gives a test of whether a node, or one in the functions that it calls, has such an op. */
export function containing(op: RegExp): (node: TfNode) => boolean {
  const known = new WeakMap<FunctionDef, boolean>();
  const contains = (node: NodeDef, scope: Scope, depth: number): boolean =>
    op.test(node.op) ||
    functionsIn(node).some((name) => {
      const f = scope.file.functions.get(name);
      if (!f || depth > 100) return false;
      if (!known.has(f)) {
        // The function may call itself.
        known.set(f, false);
        const isInside = f.nodeDef.some((inner) => contains(inner, scope, depth + 1));
        known.set(f, isInside);
      }
      return known.get(f)!;
    });
  return ({ definition, scope }) => contains(definition, scope, 0);
}
