// The confusion matrix as a table, shaded by each row's shares.

import { byId, createElement, setText } from '../../shared/dom.js';
import { formatCount, formatPercent } from '../../shared/format.js';
import { CLASSES } from '../dataset.js';

const table = byId<HTMLTableElement>('confusions');

const sumOf = (counts: readonly number[]): number => counts.reduce((sum, count) => sum + count, 0);

const headings = CLASSES.map((name) =>
  createElement('th', { scope: 'col' }, createElement('span', {}, name)),
);
table
  .createTHead()
  .insertRow()
  .append(createElement('td'), ...headings);

const body = table.createTBody();
const cells = CLASSES.map((name, label) => {
  const row = CLASSES.map((_, answer) =>
    createElement('td', { className: answer === label ? 'right' : 'wrong' }),
  );
  body.insertRow().append(createElement('th', { scope: 'row' }, name), ...row);
  return row;
});

function fill(cell: HTMLElement, text: string, share: number): void {
  cell.textContent = text;
  // The root brings out the rare mistakes.
  cell.style.setProperty('--strength', String(Math.sqrt(share)));
}

export function showConfusions(matrix: readonly number[][], epochs: number): void {
  matrix.forEach((counts, label) =>
    counts.forEach((count, answer) =>
      fill(cells[label][answer], String(count), count && count / sumOf(counts)),
    ),
  );
  const [right, all] = [matrix.map((counts, label) => counts[label]), matrix.flat()].map(sumOf);
  const time = `after ${epochs.toFixed(1)} epochs`;
  setText('confusion-summary', `${formatCount(right)} of ${formatCount(all)} right ${time}`);
  // The headline's own figure is from the last test, which may be many steps old.
  setText('test-accuracy', formatPercent(right / all));
}

export function clearConfusions(): void {
  for (const cell of cells.flat()) fill(cell, '–', 0);
  setText('confusion-summary', 'Counted when training pauses or ends');
}
