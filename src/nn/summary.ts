import type { Variable } from '../core/variable.js';
import { show } from '../protocol/status.js';

const counted = (variables: readonly Variable[]): string =>
  variables.reduce((total, { size }) => total + size, 0).toLocaleString('en-US');

export function summaryOf(parameters: Readonly<Record<string, Variable>>): string {
  const all = Object.values(parameters);
  const rows = [
    ['Parameter', 'Shape', 'Values', 'Trainable'],
    ...Object.entries(parameters).map(([name, each]) => [
      name,
      show(each.shape),
      counted([each]),
      each.trainable ? 'yes' : 'no',
    ]),
  ];
  const widths = rows[0].map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column].length), 0),
  );
  const lines = rows.map(([name, shape, size, trainable]) =>
    [name.padEnd(widths[0]), shape.padEnd(widths[1]), size.padStart(widths[2]), trainable].join('  '),
  );
  return [
    ...lines,
    `${counted(all)} values, ${counted(all.filter(({ trainable }) => trainable))} of them trainable`,
  ].join('\n');
}
