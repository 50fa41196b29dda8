// Makes an op of an elementwise primitive and its partial derivatives.

import type { DefaultDType } from '../protocol/dtype.js';
import type { ElementwiseOp } from '../protocol/primitives/elementwise.js';
import type { Composite } from './composites.js';
import { op } from './op.js';
import { asTensor, promoted, type TensorLike } from './operands.js';
import { primitive, type PrimitiveRules } from './primitive.js';
import type { Rules } from './rules.js';
import type { Tensor } from './tensor.js';

type Plain = Exclude<ElementwiseOp, 'Cast'>;

export type UnaryOp = (x: TensorLike) => Tensor;
export type BinaryOp = (a: TensorLike, b: TensorLike) => Tensor;

interface Definition {
  /** What it converts operands of a lower kind to. The default is float32. */
  readonly least?: DefaultDType;
  readonly saves?: Rules['saves'];
  readonly composite?: Composite;
}

function define(
  name: Plain,
  gradient: Rules['gradient'] | undefined,
  saves: Rules['saves'],
  composite: Composite | undefined,
): (inputs: readonly Tensor[]) => Tensor {
  const rules = gradient || composite ? { kind: 'elementwise', saves, gradient, composite } : null;
  return primitive(name, rules as PrimitiveRules<Plain>);
}

const publicName = (name: Plain): string => name[0].toLowerCase() + name.slice(1);

/** `slope` multiplies `dy` by the derivative at `x`, where the op gave `y`. Without one, no gradient flows. */
export function unary(
  name: Plain,
  { least = 'float32', saves = 'inputs', composite }: Definition,
  slope?: (dy: Tensor, x: Tensor, y: Tensor) => Tensor,
): UnaryOp {
  const gradient: Rules['gradient'] = (dy, [x], { y }) => [slope!(dy, x, y)];
  const run = define(name, slope && gradient, saves, composite);
  return op(publicName(name), (x: TensorLike) => run(promoted([asTensor(x)], least)));
}

export function binary(
  name: Plain,
  { least = 'float32', saves, composite }: Definition,
  gradient?: Rules['gradient'],
): BinaryOp {
  const run = define(name, gradient, saves, composite);
  return op(publicName(name), (a: TensorLike, b: TensorLike) => run(promoted([a, b], least)));
}
