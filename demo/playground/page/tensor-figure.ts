// A tensor as a caption, a table and a heat map.

import { createElement } from '../../shared/dom.js';
import { formatCount } from '../../shared/format.js';
import type { TensorView } from '../messages.js';

function formatValue(value: number, { dtype }: TensorView): string {
  if (dtype === 'bool') return String(value !== 0);
  if (dtype === 'int32') return String(value);
  const rounded = Number(value.toPrecision(4));
  const size = Math.abs(rounded);
  return size >= 1e6 || (size > 0 && size < 1e-3)
    ? Number(value.toPrecision(3)).toExponential()
    : String(rounded);
}

function remarksOn(view: TensorView): string {
  const { shape, corner, range, nonFinite } = view;
  if (corner.length === 0) return 'It has no values.';
  if (shape.length === 0) return '';
  const size = shape.reduce((a, b) => a * b);
  const ends = [corner.length, corner[0].length].slice(-shape.length).map((end) => `:${end}`);
  const part = [...shape.slice(0, -2).map(() => 0), ...ends].join(', ');
  return [
    range && `From ${formatValue(range[0], view)} to ${formatValue(range[1], view)}.`,
    nonFinite > 0 && `Not finite: ${formatCount(nonFinite)}.`,
    corner.flat().length < size && `The table is [${part}].`,
  ]
    .filter(Boolean)
    .join(' ');
}

function createHeatMap(bitmap: ImageBitmap, name: string): HTMLCanvasElement {
  const { width, height } = bitmap;
  const ariaLabel = `Heat map of ${name}`;
  const canvas = createElement('canvas', { className: 'heat-map', role: 'img', ariaLabel, width, height });
  // A long, thin matrix is stretched, or it would vanish.
  canvas.style.setProperty('--aspect', String(Math.min(Math.max(width / height, 1 / 4), 4)));
  canvas.getContext('2d')!.drawImage(bitmap, 0, 0);
  bitmap.close();
  return canvas;
}

export function createTensorFigure(view: TensorView): HTMLElement {
  const { dtype, shape, corner, heatMap } = view;
  const name = view.name || 'tensor';
  const rows = corner.map((row) =>
    createElement('tr', {}, ...row.map((value) => createElement('td', {}, formatValue(value, view)))),
  );
  const table = createElement('div', { className: 'values' }, createElement('table', {}, ...rows));
  return createElement(
    'figure',
    { className: 'tensor', ariaLabel: name },
    createElement(
      'figcaption',
      {},
      createElement('b', {}, name),
      createElement('code', {}, `${dtype} [${shape.join(', ')}]`),
      createElement('span', { className: 'hint' }, remarksOn(view)),
    ),
    createElement('div', { className: 'row' }, ...(heatMap ? [createHeatMap(heatMap, name)] : []), table),
  );
}
