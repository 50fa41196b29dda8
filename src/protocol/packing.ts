// A program's nodes as one flat list. A message copies that twice as fast as objects, whose keys it would repeat.

import type { Node, Program } from './program.js';

export function packed(program: Program): Program {
  const list: unknown[] = [];
  for (const { op, attrs, output, label, signal, inputs } of program.nodes) {
    list.push(op, attrs, output, label, signal, inputs.length);
    for (const id of inputs) list.push(id);
  }
  return { ...program, nodes: [], packedNodes: list };
}

export function nodesOf({ nodes, packedNodes }: Program): Node[] {
  if (!packedNodes) return nodes;
  const list = packedNodes as never[];
  const unpacked: Node[] = [];
  for (let at = 0; at < list.length; at += 6 + list[at + 5]) {
    unpacked.push({
      op: list[at],
      attrs: list[at + 1],
      output: list[at + 2],
      label: list[at + 3],
      signal: list[at + 4],
      inputs: list.slice(at + 6, at + 6 + list[at + 5]),
    });
  }
  return unpacked;
}
