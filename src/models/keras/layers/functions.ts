// The functions of `keras.ops` that a functional model records, such as for `x + y`. Keras also computes its masks with them.

import { constant } from '../../../core/operands.js';
import type { Tensor } from '../../../core/tensor.js';
import * as ops from '../../../ops/chainable.js';
import { concat, stack } from '../../../ops/joining.js';
import { where } from '../../../ops/selection.js';
import type { IndexItem } from '../../../ops/taking.js';
import { dtypeOf } from '../../../protocol/arguments.js';
import { NO_TEXT, stateless, unset, type Definition, type Definitions } from './definition.js';

type Axes = number | number[];

/** Their arguments are tensors or plain numbers. */
const plain = (compute: (...operands: Tensor[]) => Tensor): Definition =>
  stateless({}, (_, __, { args }) => compute(...(args as Tensor[])));

const SAME_NAMES = `Add Maximum Minimum Abs Exp Log Log1p Sqrt Rsqrt Square Reciprocal Sin Cos Tanh Floor Ceil Sign Equal NotEqual Less LessEqual
  Greater GreaterEqual LogicalAnd LogicalOr LogicalNot Relu Relu6 Sigmoid Silu Softplus Erf StopGradient`;

const OTHER_NAMES = {
  Subtract: ops.sub,
  Multiply: ops.mul,
  Divide: ops.div,
  TrueDivide: ops.div,
  Power: ops.pow,
  Negative: ops.neg,
  Absolute: ops.abs,
  Matmul: ops.matMul,
  Where: where,
};

const reduction = (fold: (x: Tensor, axis?: Axes, keepDims?: boolean) => Tensor): Definition =>
  stateless({ axis: unset<Axes>(), keepdims: false }, (x, { axis, keepdims }) => fold(x, axis, keepdims));

const filled = (value: number): Definition =>
  stateless({ dtype: NO_TEXT }, (x, { dtype = x.dtype }) =>
    constant({ dtype: dtypeOf(dtype), shape: x.shape }, value),
  );

const converted = stateless({ dtype: NO_TEXT }, (x, { dtype }) => (dtype ? x.cast(dtypeOf(dtype)) : x));

export const functionLayers: Definitions = {
  ...Object.fromEntries(
    SAME_NAMES.split(/\s+/).map((name) => [
      name,
      plain(ops[(name[0].toLowerCase() + name.slice(1)) as 'add']),
    ]),
  ),
  ...Object.fromEntries(
    Object.entries(OTHER_NAMES).map(([name, compute]) => [name, plain(compute as typeof ops.add)]),
  ),
  Sum: reduction(ops.sum),
  Mean: reduction(ops.mean),
  Max: reduction(ops.max),
  Min: reduction(ops.min),
  Any: reduction((x, ...rest) => x.toBool().any(...rest)),
  All: reduction((x, ...rest) => x.toBool().all(...rest)),
  Softmax: stateless({ axis: -1 }, (x, { axis }) => x.softmax(axis)),
  Gelu: stateless({ approximate: true }, (x, { approximate }) => x.gelu({ approximate })),
  Clip: stateless({ x_min: -Infinity, x_max: Infinity }, (x, { x_min, x_max }) =>
    x.clipByValue(x_min, x_max),
  ),
  Cast: converted,
  ConvertToTensor: converted,
  ZerosLike: filled(0),
  OnesLike: filled(1),
  GetItem: stateless({}, (x, _, { args: [, key] }) =>
    x.index(...((Array.isArray(key) ? key : [key]) as IndexItem[])),
  ),
  Reshape: stateless({ newshape: [] as (number | null)[] }, (x, { newshape }) =>
    x.reshape(newshape.map((size) => size ?? -1)),
  ),
  BroadcastTo: stateless({ shape: [] as (number | null)[] }, (x, { shape }) =>
    x.broadcastTo(shape.map((size, axis) => size ?? x.shape.at(axis - shape.length)!)),
  ),
  Transpose: stateless({ axes: unset<number[]>() }, (x, { axes }) => x.transpose(axes)),
  ExpandDims: stateless({ axis: 0 }, (x, { axis }) => x.expandDims(axis)),
  Squeeze: stateless({ axis: unset<Axes>() }, (x, { axis }) => x.squeeze(axis)),
  Concatenate: stateless({ axis: 0 }, (_, { axis }, { inputs }) => concat(inputs, axis)),
  Stack: stateless({ axis: 0 }, (_, { axis }, { inputs }) => stack(inputs, axis)),
};
