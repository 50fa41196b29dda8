// Running sums and products.

import { op } from '../core/op.js';
import { asNumeric, constant, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { axisOf } from '../protocol/arguments.js';
import type { Scan } from '../protocol/primitives/kernels.js';
import { mul } from './arithmetic.js';
import { concat } from './joining.js';
import { sliceAlong } from './regions.js';

type Scanner = (inputs: readonly Tensor[], scan: Scan) => Tensor;

const opposite = ({ axis, reverse }: Scan): Scan => ({ axis, reverse: !reverse });

/** Moves each value one place on in the direction of the scan, and puts `first` in the gap. */
function delayed(x: Tensor, { axis, reverse }: Scan, first: number): Tensor {
  if (x.shape[axis] === 0) return x;
  const gap = constant({ dtype: x.dtype, shape: x.shape.with(axis, 1) }, first);
  const rest = sliceAlong(x, axis, reverse ? 1 : 0, x.shape[axis] - 1);
  return concat(reverse ? [rest, gap] : [gap, rest], axis);
}

/** Carries gradients back through steps that each multiplied by a factor. It never divides, so 0 is no problem. */
const carriedBack = (factors: Tensor, dy: Tensor, scan: Scan): Tensor =>
  Recurrence([delayed(factors, opposite(scan), 0), dy], opposite(scan));

const Recurrence: Scanner = primitive('Recurrence', {
  isHolomorphic: true,
  saves: 'both',
  gradient(dy, [a], { y, attrs }) {
    const db = carriedBack(a, dy, attrs);
    return [() => mul(db, delayed(y, attrs, 0)), db];
  },
});

const CumSum: Scanner = primitive('CumSum', {
  kind: 'linear',
  gradient: (dy, _, { attrs }) => [CumSum([dy], opposite(attrs))],
});

const CumProd = primitive('CumProd', {
  isHolomorphic: true,
  saves: 'both',
  gradient: (dy, [x], { y, attrs }) => [mul(carriedBack(x, dy, attrs), delayed(y, attrs, 1))],
});

export type ScanOp = (
  x: TensorLike,
  axis?: number | null,
  exclusive?: boolean | null,
  reverse?: boolean | null,
) => Tensor;

function scanning(name: string, run: Scanner, neutral: number): ScanOp {
  return op(name, (x: TensorLike, axis: number = 0, exclusive?: boolean, reverse?: boolean) => {
    const value = asNumeric(x);
    const scan = { axis: axisOf(axis, value.rank), reverse: Boolean(reverse) };
    return run([exclusive ? delayed(value, scan, neutral) : value], scan);
  });
}

/** The running sum along an axis. If `exclusive`, each place leaves out its own value. */
export const cumsum = scanning('cumsum', CumSum, 0);

/** The running product along an axis. If `exclusive`, each place leaves out its own value. */
export const cumprod = scanning('cumprod', CumProd, 1);
