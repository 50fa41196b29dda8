// The results as a table on the page, and as Markdown for an issue.

import { byId, createElement, setText, tableRow } from '../../shared/dom.js';
import { formatFigure, formatPercent } from '../../shared/format.js';
import type { Speed } from '../kernels.js';

export type Result = Partial<Speed> & { readonly work: string };

export interface Report {
  readonly device: string;
  readonly browser: string;
  readonly results: Result[];
}

const HEADINGS = ['Work', 'ms', 'GFLOP/s', 'GB/s', 'Of the ceiling'];

const cellsOf = ({ work, milliseconds, gigaflops, gigabytes, share }: Result): string[] => [
  work,
  ...[milliseconds, gigaflops, gigabytes].map((value) => (value ? formatFigure(value) : '')),
  share ? formatPercent(share, 0) : '',
];

byId('headings').append(...HEADINGS.map((text) => createElement('th', { scope: 'col' }, text)));

export function showReport({ device, results }: Report): void {
  const rows = results.map(cellsOf).map(([work, ...cells]) => tableRow(work, ...cells));
  byId('rows').replaceChildren(...rows);
  setText('measured-on', `Measured on ${device}`);
  byId('results').hidden = results.length === 0;
}

export function markdownOf({ device, browser, results }: Report): string {
  const rows = [HEADINGS, HEADINGS.map((_, i) => (i === 0 ? '---' : '--:')), ...results.map(cellsOf)];
  const table = rows.map((cells) => `| ${cells.join(' | ')} |`);
  return [`Gradwire on ${device}`, '', `Browser: ${browser}`, '', ...table, ''].join('\n');
}
