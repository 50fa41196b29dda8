// A graph before and after the optimizer, as SVG.

import { createElement } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import type { Box, Drawing, GraphView, Point } from '../messages.js';

function svg(
  tag: string,
  attributes: Record<string, string | number>,
  ...children: (Node | string)[]
): Element {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

const drawBox = ({ x, y, width, height, name, title, detail, role }: Box): Element =>
  svg(
    'g',
    { class: `node ${role}`, transform: `translate(${x} ${y})` },
    svg('title', {}, name),
    svg('rect', { x: -width / 2, y: -height / 2, width, height, rx: 6 }),
    svg('text', { class: 'op', y: -2 }, title),
    svg('text', { class: 'shape', y: 11 }, detail),
  );

/** Each inner point pulls a curve that runs between the middles of its two segments. */
function drawEdge(points: Point[]): Element {
  const curves = points.slice(1, -1).map(({ x, y }, i) => {
    const next = points[i + 2];
    return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  const [first, last] = [points[0], points.at(-1)!];
  return svg('path', {
    d: `M${first.x} ${first.y}${curves.join('')}L${last.x} ${last.y}`,
    'marker-end': 'url(#arrow)',
  });
}

function createPane(title: string, { width, height, boxes, edges, nodeCount }: Drawing): HTMLElement {
  const cut = boxes.length < nodeCount ? `, of which the first ${boxes.length} are drawn` : '';
  const heading = `${title}: ${formatCount(nodeCount)} ${nodeCount === 1 ? 'node' : 'nodes'}${cut}`;
  const label = `${heading}. ${boxes.map((box) => box.title).join(', ')}`;
  const picture = svg(
    'svg',
    // It shrinks to fit only as far as it stays legible.
    {
      viewBox: `0 0 ${width} ${height}`,
      width,
      style: `min-width: ${0.8 * width}px`,
      role: 'img',
      'aria-label': label,
    },
    ...edges.map(drawEdge),
    ...boxes.map(drawBox),
  );
  return createElement(
    'div',
    { className: 'pane' },
    createElement('p', { className: 'hint' }, heading),
    createElement('div', { className: 'drawing', role: 'group', ariaLabel: title, tabIndex: 0 }, picture),
  );
}

export const createGraphFigure = ({ name, traced, optimized }: GraphView): HTMLElement =>
  createElement(
    'figure',
    { className: 'graph', ariaLabel: `Graph of ${name || 'a function'}` },
    createElement(
      'figcaption',
      {},
      createElement('b', {}, name || 'function'),
      createElement(
        'span',
        { className: 'hint' },
        'Inputs and outputs are blue, and the gradient’s ops orange.',
      ),
    ),
    createElement(
      'div',
      { className: 'panes' },
      createPane('As traced', traced),
      createPane('Optimized', optimized),
    ),
  );
