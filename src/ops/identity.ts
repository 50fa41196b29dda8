// Ops that keep a tensor's shape and, as far as they can, its values.

import { op } from '../core/op.js';
import { asTensor, constant, type TensorLike } from '../core/operands.js';
import { primitive } from '../core/primitive.js';
import type { Tensor } from '../core/tensor.js';
import { dtypeOf } from '../protocol/arguments.js';
import type { DType } from '../protocol/dtype.js';

const Identity = primitive('Identity', { kind: 'linear', gradient: (dy) => [dy] });
const StopGradient = primitive('StopGradient', null);

/** A new tensor with the same values, which can be disposed on its own. It copies nothing. */
export const identity = op('identity', (x: TensorLike): Tensor => Identity([asTensor(x)]));

/** The same as `identity`. For a variable, it is a snapshot of the current value. */
export const clone = op('clone', (x: TensorLike): Tensor => identity(x));

/** The same values, through which no gradient flows. */
export const stopGradient = op('stopGradient', (x: TensorLike): Tensor => StopGradient([asTensor(x)]));

/** Converts to another dtype. An integer drops a float's fraction and clamps it, but wraps another integer. bool is true
 * for all but 0, and a real dtype drops the imaginary part. */
export const cast = op('cast', (x: TensorLike, dtype: DType): Tensor => asTensor(x, dtypeOf(dtype)));

/** Converts to float32. */
export const toFloat = op('toFloat', (x: TensorLike): Tensor => cast(x, 'float32'));

/** Converts to int32. */
export const toInt = op('toInt', (x: TensorLike): Tensor => cast(x, 'int32'));

/** Converts to bool. */
export const toBool = op('toBool', (x: TensorLike): Tensor => cast(x, 'bool'));

/** Zeros of the same shape and dtype. */
export const zerosLike = op('zerosLike', (x: TensorLike): Tensor => constant(asTensor(x).handle, 0));

/** Ones of the same shape and dtype. */
export const onesLike = op('onesLike', (x: TensorLike): Tensor => constant(asTensor(x).handle, 1));
