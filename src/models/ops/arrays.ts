// Ops on arrays that several formats have, whose arguments are tensors.

import { asTensor, constant, iota } from '../../core/operands.js';
import type { Tensor } from '../../core/tensor.js';
import * as ops from '../../ops/chainable.js';
import { where } from '../../ops/selection.js';
import { axisOf, integerOf } from '../../protocol/arguments.js';
import { isInteger } from '../../protocol/dtype.js';
import { invalid } from '../../protocol/status.js';
import { converted } from '../shapes/arithmetic.js';
import { exactValues, indicesOf, knownValues, numberOf, tensorWith } from '../shapes/known.js';

/** A gather from a shape is done on the page. Gradwire's own checks its indices, so it would never be dropped as dead code. */
export function gather(x: Tensor, indices: Tensor, axis: number, batchDims = 0): Tensor {
  const places = x.rank === 1 && isInteger(x.dtype) && batchDims === 0 ? knownValues(indices) : undefined;
  const values = places && exactValues(x);
  const picked = values && places.map((place) => values[place]);
  if (!picked || picked.includes(undefined!)) return ops.gather(x, indicesOf(indices), axis, batchDims);
  return tensorWith(picked, x.dtype, indices.shape);
}

export function pad(x: Tensor, margins: readonly number[][], value?: Tensor): Tensor {
  const known = value ? exactValues(value) : [0];
  if (known) return ops.pad(x, margins, known[0]);
  return where(ops.pad(constant({ dtype: 'bool', shape: x.shape }, 1), margins), ops.pad(x, margins), value!);
}

export function range(inputs: readonly Tensor[]): Tensor {
  const [start, , delta] = inputs;
  const [first, limit, step] = inputs.map((x) => numberOf('a bound of a range', x));
  if (step === 0) throw invalid('the step of a range must not be 0');
  const lengthOfIntegers = (): number => {
    const [from, to, by] = inputs.map((x) => BigInt(exactValues(x)![0]));
    return Number((to - from + by - (by < 0 ? -1n : 1n)) / by);
  };
  // Rounded as TensorFlow does it, which decides whether the last step is taken.
  const round = (value: number): number => Number(converted(value, start.dtype));
  const length = isInteger(start.dtype) ? lengthOfIntegers() : Math.ceil(round(round(limit - first) / step));
  const steps = iota(integerOf('the length of a range', Math.max(length, 0)));
  return ops.add(ops.mul(asTensor(steps, start.dtype), ops.reshape(delta, [])), ops.reshape(start, []));
}

export function reverseSequence(x: Tensor, lengths: Tensor, batchAxis: number, timeAxis: number): Tensor {
  const named = [batchAxis, timeAxis].map((axis) => axisOf(axis, x.rank));
  const order = [...new Set([...named, ...x.shape.keys()])];
  const [steps, ends] = [iota(x.shape[named[1]]), ops.expandDims(indicesOf(lengths), 1)];
  const sources = where(ops.less(steps, ends), ops.sub(ops.sub(ends, 1), steps), steps);
  const reversed = ops.gather(ops.transpose(x, order), sources, 1, 1);
  return ops.transpose(
    reversed,
    order.map((_, axis) => order.indexOf(axis)),
  );
}
