// The text that `print` logs.

import { isBool, isInteger } from '../protocol/dtype.js';
import type { Printout } from '../protocol/program.js';
import { indicesUpTo, sizeOf, type Spec } from '../protocol/shape.js';
import { show } from '../protocol/status.js';
import { arrayOf } from './values.js';

/** A longer axis shows only this many places at each end. */
const SHOWN = { most: 20, atEachEnd: 3 };

function format(spec: Spec, values: ArrayLike<number>, axis = 0, start = 0): string {
  const { shape, dtype } = spec;
  if (axis === shape.length) {
    const value = values[start];
    return String(isBool(dtype) ? value === 1 : isInteger(dtype) ? value : Number(value.toPrecision(7)));
  }
  const length = shape[axis];
  const ends = indicesUpTo(SHOWN.atEachEnd);
  const places =
    length > SHOWN.most ? [...ends, -1, ...ends.map((i) => length - ends.length + i)] : indicesUpTo(length);
  const stride = sizeOf(shape.slice(axis + 1));
  const entries = places.map((at) => (at < 0 ? '...' : format(spec, values, axis + 1, start + at * stride)));
  return `[${entries.join(axis === shape.length - 1 ? ', ' : `,\n${' '.repeat(axis + 1)}`)}]`;
}

export const textOf = (spec: Spec, values: ArrayLike<number>, verbose: boolean): string =>
  `Tensor${verbose ? ` ${spec.dtype} ${show(spec.shape)}` : ''}\n${format(spec, values)}`;

export function log(printout: Printout): void {
  if ('failure' in printout) console.log(`Tensor\nIt has failed: ${printout.failure.message}`);
  else console.log(textOf(printout, arrayOf(printout.dtype, printout.bytes), printout.verbose));
}
