// Ops that make a tensor from nothing but JavaScript values.

import { brought, unpacked } from '../core/dispatch.js';
import { op } from '../core/op.js';
import { asTensor, checkRank, constant, iota, upload, type TensorLike } from '../core/operands.js';
import { placement } from '../core/placement.js';
import { Tensor } from '../core/tensor.js';
import { flatten, onlyNumberIn, type Values } from '../core/values.js';
import { Variable } from '../core/variable.js';
import { dtypeOf, finiteOf, integerOf, shapeOf } from '../protocol/arguments.js';
import { holds, isComplex, isInteger, type DType } from '../protocol/dtype.js';
import { sizeOf, type Shape, type Spec } from '../protocol/shape.js';
import { invalid, show } from '../protocol/status.js';
import { add, div, mul, sub } from './arithmetic.js';
import { equal } from './logic.js';
import { where } from './selection.js';
import { broadcastTo, expandDims, reshape } from './shapes.js';

/** Only the innermost arrays may be cut up, so that a shape given the wrong way round is caught. */
function checkFits(values: Spec, shape: Shape): Shape {
  const outerAxesMatch = values.shape.slice(0, -1).every((size, axis) => size === shape[axis]);
  if (outerAxesMatch && sizeOf(values.shape) === sizeOf(shape)) return shape;
  throw invalid(
    `${sizeOf(values.shape)} values of shape ${show(values.shape)} do not fit shape ${show(shape)}`,
  );
}

/**
 * A tensor with a copy of the values. Numbers and float arrays give float32, integer arrays int32 and
 * booleans bool, unless a dtype is given. For complex64, twice as many values as the shape has are taken in pairs.
 */
export const tensor = op('tensor', (values: TensorLike, shape?: Shape, dtype?: DType): Tensor => {
  const wanted = dtype === undefined ? undefined : dtypeOf(dtype);
  const source = values instanceof Tensor ? asTensor(values, wanted) : flatten(values, wanted);
  if (
    shape &&
    isComplex(source.dtype) &&
    sizeOf(source.shape) === 2 * sizeOf(shapeOf(shape)) &&
    !(source instanceof Tensor)
  )
    return upload({ ...flatten(values as Values, 'float32'), dtype: source.dtype, shape: shapeOf(shape) });
  const sizes = shape === undefined ? source.shape : checkFits(source, shapeOf(shape));
  return source instanceof Tensor ? reshape(source, sizes) : upload({ ...source, shape: sizes });
});

/** A tensor of rank 0. */
export const scalar = op('scalar', (value: number | bigint | boolean, dtype?: DType): Tensor =>
  checkRank('the value', tensor(value, undefined, dtype), 0),
);

/**
 * A tensor whose value can be assigned. Tapes watch it if it is `trainable`, and `tidy` never frees it.
 * A quantised value stays packed only if it is not trainable.
 */
export const variable = op(
  'variable',
  (initial: TensorLike, trainable: boolean = true, name?: string, dtype?: DType): Variable => {
    if (typeof trainable !== 'boolean')
      throw invalid(`trainable must be true or false, not ${show(trainable)}`);
    const given = asTensor(initial, dtype === undefined ? undefined : dtypeOf(dtype));
    const value = trainable ? unpacked(given) : given;
    return new Variable(placement.device ? brought(value, placement.device) : value, trainable, name);
  },
);

/** A tensor that holds one value everywhere. */
export const fill = op('fill', (shape: Shape, value: number | bigint | boolean, dtype?: DType): Tensor => {
  const element = flatten(value, dtype === undefined ? undefined : dtypeOf(dtype));
  if (element.shape.length > 0) throw invalid(`the value must be one number, not ${show(value)}`);
  const number = onlyNumberIn(element);
  if (number === undefined) return broadcastTo(upload(element), shape);
  return constant({ dtype: element.dtype, shape: shapeOf(shape) }, number);
});

/** A tensor of zeros. */
export const zeros = op('zeros', (shape: Shape, dtype: DType = 'float32'): Tensor => fill(shape, 0, dtype));

/** A tensor of ones. */
export const ones = op('ones', (shape: Shape, dtype: DType = 'float32'): Tensor => fill(shape, 1, dtype));

/** An identity matrix, or a batch of them. */
export const eye = op(
  'eye',
  (
    numRows: number,
    numColumns: number = numRows,
    batchShape: Shape = [],
    dtype: DType = 'float32',
  ): Tensor => {
    const [rows, columns] = [integerOf('numRows', numRows, 0), integerOf('numColumns', numColumns, 0)];
    const matrix = asTensor(equal(expandDims(iota(rows), 1), iota(columns)), dtypeOf(dtype));
    return broadcastTo(matrix, [...shapeOf(batchShape), rows, columns]);
  },
);

/** The numbers from `start` up to `stop`, or down to it, without `stop` itself. */
export const range = op(
  'range',
  (start: number, stop: number, step: number = stop < start ? -1 : 1, dtype: DType = 'float32'): Tensor => {
    const span = finiteOf('stop', stop) - finiteOf('start', start);
    if (finiteOf('step', step) === 0) throw invalid('the step must not be 0');
    const steps = iota(Math.max(Math.ceil(span / step), 0));
    const isExact = isInteger(dtypeOf(dtype)) && holds(dtype, start) && holds(dtype, Math.abs(step));
    const counts = asTensor(steps, isExact || dtype === 'float64' ? dtype : 'float32');
    return asTensor((step < 0 ? sub : add)(start, mul(counts, Math.abs(step))), dtype);
  },
);

/** `num` evenly spaced numbers from `start` to `stop`, both included. */
export const linspace = op('linspace', (start: number, stop: number, num: number): Tensor => {
  const span = finiteOf('stop', stop) - finiteOf('start', start);
  const steps = iota(integerOf('num', num, 1));
  const last = Math.max(num - 1, 1);
  return where(equal(steps, last), stop, add(mul(div(steps, last), span), start));
});

/** The shape of `x` as an int32 vector. */
export const shape = op('shape', (x: TensorLike): Tensor => tensor(asTensor(x).shape, undefined, 'int32'));
