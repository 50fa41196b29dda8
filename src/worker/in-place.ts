// Rewrites `variable.assign(sliceUpdate(variable, ...))` as one update of the block alone.
// Planned as written, it would copy the whole variable twice, because the assignment may still need the old value.

import type { Node, Commands } from '../protocol/program.js';

export interface Rewritten extends Commands {
  /** The SliceUpdate nodes whose output is a variable's next value. */
  readonly assigning: ReadonlySet<Node>;
}

export function assignBlocksInPlace(program: Commands, wanted: readonly number[]): Rewritten {
  const assigning = new Set<Node>();
  const updates = new Map<number, Node>();
  for (const node of program.nodes) if (node.op === 'SliceUpdate') updates.set(node.output, node);
  if (updates.size === 0) return { ...program, assigning };

  const uses = new Map(wanted.map((id) => [id, 1]));
  for (const { inputs } of program.nodes) for (const id of inputs) uses.set(id, (uses.get(id) ?? 0) + 1);
  const released = new Set(program.released);
  const merged = new Set<Node>();
  const nodes = program.nodes.map((node) => {
    const [current, next] = node.inputs;
    const update = node.op === 'Assign' && node.inputs.length === 2 ? updates.get(next) : undefined;
    if (!update || update.inputs[0] !== current || uses.get(next) !== 1 || !released.delete(next))
      return node;
    const assignment = { ...update, output: node.output };
    merged.add(update);
    assigning.add(assignment);
    return assignment;
  });
  return { ...program, nodes: nodes.filter((node) => !merged.has(node)), released: [...released], assigning };
}
