// The pieces of the report's tables.

import { rounded } from '../workloads/statistics.js';

export interface Column<Item> {
  readonly heading: string;
  readonly isFigure?: boolean;
  cell(item: Item): string;
}

export const verdict = (isMet: boolean): string => (isMet ? 'yes' : '**no**');

export const figure = (value: number | undefined, unit: string = ''): string =>
  value === undefined ? '' : rounded(value) + unit;

/** A column with nothing in it is left out. */
export function table<Item>(items: Item[], columns: Column<Item>[]): string {
  if (items.length === 0) return '';
  const shown = columns.filter((column) => items.some((item) => column.cell(item)));
  const lines = [
    shown.map(({ heading }) => heading),
    shown.map(({ isFigure }) => (isFigure ? '--:' : '---')),
    ...items.map((item) => shown.map((column) => column.cell(item))),
  ];
  return lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
