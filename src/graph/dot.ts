// Draws a graph in Graphviz's DOT language.

import type { Node } from './node.js';
import { showSpec } from './partial-shape.js';

/** Graphviz reads backslashes and entities inside a label, and a name must stay text. */
const escaped = (text: string): string =>
  text
    .replace(/[\\"]/g, '\\$&')
    .replaceAll('&', '&amp;')
    .replace(/\p{Cc}/gu, ' ');

const label = (...lines: string[]): string => `label="${lines.map(escaped).join('\\n')}"`;

function styleOf({ op, isStateful }: Node): string {
  if (op === 'Placeholder') return ', fillcolor="#dbeafe"';
  if (op === 'Const') return ', fillcolor="#f3f4f6"';
  return isStateful ? ', fillcolor="#fef3c7"' : '';
}

export function toDot(nodes: readonly Node[]): string {
  const lines = nodes.flatMap((node) => {
    const edge = (from: Node, style: string): string => `n${from.position} -> n${node.position} [${style}];`;
    const title = node.name === node.op ? [node.name] : [node.name, node.op];
    return [
      `n${node.position} [${label(...title, ...node.outputs.map(showSpec))}${styleOf(node)}];`,
      ...node.inputs.map(({ node: from, index }) =>
        edge(from, label(from.outputs.length > 1 ? ` :${index}` : '')),
      ),
      ...node.controlInputs.map((from) => edge(from, 'style=dashed')),
    ];
  });
  const defaults = [
    'node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica, fontsize=11];',
    'edge [fontname=Helvetica, fontsize=10];',
  ];
  return `digraph {\n${[...defaults, ...lines].map((line) => `  ${line}\n`).join('')}}\n`;
}
