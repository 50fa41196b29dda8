// The text that `print` logs.

import { arithmeticOf, isBool, isComplex, type DType, type TensorData } from '../protocol/dtype.js';
import type { Printout } from '../protocol/program.js';
import { indicesUpTo, sizeOf, type Spec } from '../protocol/shape.js';
import { show } from '../protocol/status.js';
import { arrayOf } from './values.js';

/** A longer axis shows only this many places at each end. */
const SHOWN = { most: 20, atEachEnd: 3 };

/** float32 has about seven digits. */
const short = (value: number | bigint): number => Number(Number(value).toPrecision(7));

function formatElement(dtype: DType, values: TensorData[DType], at: number): string {
  if (isComplex(dtype)) return `${short(values[2 * at])}+${short(values[2 * at + 1])}j`.replace('+-', '-');
  const value = values[at];
  return String(isBool(dtype) ? value === 1 : arithmeticOf(dtype) === 'float32' ? short(value) : value);
}

function format(spec: Spec, values: TensorData[DType], axis = 0, start = 0): string {
  const { shape, dtype } = spec;
  if (axis === shape.length) return formatElement(dtype, values, start);
  const length = shape[axis];
  const ends = indicesUpTo(SHOWN.atEachEnd);
  const places =
    length > SHOWN.most ? [...ends, -1, ...ends.map((i) => length - ends.length + i)] : indicesUpTo(length);
  const stride = sizeOf(shape.slice(axis + 1));
  const entries = places.map((at) => (at < 0 ? '...' : format(spec, values, axis + 1, start + at * stride)));
  return `[${entries.join(axis === shape.length - 1 ? ', ' : `,\n${' '.repeat(axis + 1)}`)}]`;
}

export const textOf = (spec: Spec, values: TensorData[DType], verbose: boolean): string =>
  `Tensor${verbose ? ` ${spec.dtype} ${show(spec.shape)}` : ''}\n${format(spec, values)}`;

export function log(printout: Printout): void {
  if ('failure' in printout) console.log(`Tensor\nIt has failed: ${printout.failure.message}`);
  else console.log(textOf(printout, arrayOf(printout.dtype, printout.bytes), printout.verbose));
}
