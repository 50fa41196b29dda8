// Makes an op of an elementwise primitive and its partial derivatives.

import type { DType } from '../protocol/dtype.js';
import type { ElementwiseOp } from '../protocol/elementwise.js';
import { op } from './op.js';
import { asTensor, promoted, type TensorLike } from './operands.js';
import { primitive, type Rules } from './rules.js';
import type { Tensor } from './tensor.js';

type Plain = Exclude<ElementwiseOp, 'Cast'>;

export type UnaryOp = (x: TensorLike) => Tensor;
export type BinaryOp = (a: TensorLike, b: TensorLike) => Tensor;

interface Definition {
  /** The narrowest dtype that it computes in. The default is float32. */
  readonly least?: DType;
  readonly saves?: Rules['saves'];
}

const publicName = (name: Plain): string => name[0].toLowerCase() + name.slice(1);

/** `slope` multiplies `dy` by the derivative at `x`, where the op gave `y`. Without one, no gradient flows. */
export function unary(
  name: Plain,
  { least = 'float32', saves = 'inputs' }: Definition,
  slope?: (dy: Tensor, x: Tensor, y: Tensor) => Tensor,
): UnaryOp {
  const gradient: Rules['gradient'] = (dy, [x], { y }) => [slope!(dy, x, y)];
  const run = primitive(name, slope ? { kind: 'elementwise', saves, gradient } : null);
  return op(publicName(name), (x: TensorLike) => run(promoted([asTensor(x)], least)));
}

export function binary(
  name: Plain,
  { least = 'float32', saves }: Definition,
  gradient?: Rules['gradient'],
): BinaryOp {
  const run = primitive(name, gradient ? { kind: 'elementwise', saves, gradient } : null);
  return op(publicName(name), (a: TensorLike, b: TensorLike) => run(promoted([a, b], least)));
}
