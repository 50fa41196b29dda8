// Places the nodes and edges of a graph.

import dagre from '@dagrejs/dagre';
import type { Graph, Node } from 'gradwire/graph';
import type { Box, Drawing, Point } from '../messages.js';

const MOST_NODES = 150;

/** Of the page's monospaced labels. */
const CHARACTER_WIDTH = 6.8;

const isTerminal = ({ op, name }: Node): boolean =>
  op === 'Placeholder' || op === 'Variable' || /^output_\d+$/.test(name);

function boxOf(node: Node): Box {
  const { name, op, attrs, outputs } = node;
  const title = isTerminal(node)
    ? name
    : op === 'Fill'
      ? `Fill ${Number(Number(attrs.value).toPrecision(4))}`
      : op;
  const detail = outputs
    .slice(0, 2)
    .map(({ shape }) => `[${shape?.join(', ') ?? '?'}]`)
    .join(' ')
    .concat(outputs.length > 2 ? ' …' : '');
  const role = isTerminal(node) ? 'terminal' : name.startsWith('gradients/') ? 'gradient' : 'forward';
  const width = 16 + CHARACTER_WIDTH * Math.max(title.length, detail.length);
  return { x: 0, y: 0, width, height: 34, name, title, detail, role };
}

/** A node follows all that it depends on, so the first ones are a graph too. */
export function layOut({ nodes }: Graph): Drawing {
  const drawn = nodes.slice(0, MOST_NODES);
  const layout = new dagre.graphlib.Graph();
  layout.setGraph({ nodesep: 14, ranksep: 20, edgesep: 8, marginx: 4, marginy: 4 });
  for (const node of drawn) {
    layout.setNode(node.name, boxOf(node));
    const sources = [...node.inputs.map((input) => input.node), ...node.controlInputs];
    for (const source of sources) layout.setEdge(source.name, node.name, {});
  }
  if (drawn.length > 0) dagre.layout(layout);
  const { width = 0, height = 0 } = layout.graph();
  return {
    width,
    height,
    boxes: drawn.map(({ name }) => layout.node(name) as Box),
    edges: layout.edges().map((edge) => layout.edge(edge).points as Point[]),
    nodeCount: nodes.length,
  };
}
