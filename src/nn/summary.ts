import type { Variable } from '../core/variable.js';
import { bytesOf } from '../protocol/shape.js';
import { show } from '../protocol/status.js';

const total = (variables: readonly Variable[], countOf = ({ size }: Variable): number => size): string =>
  variables.reduce((sum, each) => sum + countOf(each), 0).toLocaleString('en-US');

/** The dtypes and the bytes are shown only if a variable has a dtype that has to be asked for by name. */
export function summaryOf(parameters: Readonly<Record<string, Variable>>): string {
  const all = Object.values(parameters);
  const showsDtypes = all.some(
    ({ dtype, quantization }) => quantization || !['float32', 'int32', 'bool'].includes(dtype),
  );
  const rows = [
    ['Parameter', 'Shape', 'Values', 'Trainable', 'Dtype'],
    ...Object.entries(parameters).map(([name, each]) => [
      name,
      show(each.shape),
      total([each]),
      each.trainable ? 'yes' : 'no',
      each.quantization ?? each.dtype,
    ]),
  ];
  const widths = rows[0].map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column].length), 0),
  );
  const lines = rows.map(([name, shape, size, trainable, dtype]) =>
    [
      name.padEnd(widths[0]),
      shape.padEnd(widths[1]),
      size.padStart(widths[2]),
      ...(showsDtypes ? [trainable.padEnd(widths[3]), dtype] : [trainable]),
    ].join('  '),
  );
  const counts = `${total(all)} values, ${total(all.filter(({ trainable }) => trainable))} of them trainable`;
  return [...lines, showsDtypes ? `${counts}, in ${total(all, bytesOf)} bytes` : counts].join('\n');
}
