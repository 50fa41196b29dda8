import { DTYPES, isInteger, type DType } from '../../../../protocol/dtype.js';
import type { ElementwiseOp } from '../../../../protocol/primitives/elementwise.js';
import type { CompositeOp } from '../../../../protocol/primitives/index.js';
import { holdsBools, holdsFloats, type Block, type Value } from '../block.js';
import type { OpName } from '../operations.js';
import { broadcast, MOST_BROADCAST_AXES } from './layout.js';
import { fillOf, type Context, type Rules } from './rule.js';

type Plain = (inputs: readonly Value[], context: Context) => Value;

const broadcasting =
  (compute: (block: Block, ...inputs: Value[]) => Value): Plain =>
  (inputs, { block, shapes, outputs: [{ shape }] }) => {
    const isNative = (i: number): boolean => shape.length <= MOST_BROADCAST_AXES || shapes[i].length === 0;
    return compute(block, ...inputs.map((x, i) => (isNative(i) ? x : broadcast(block, x, shapes[i], shape))));
  };

const as = (name: OpName): Plain => broadcasting((block, ...inputs) => block.op(name, inputs));

/** TensorFlow cannot compare or sort bools. */
export const asNumbers = (block: Block, x: Value): Value => (holdsBools(x) ? block.cast(x, 'int32') : x);

const ordering = (name: OpName): Plain =>
  broadcasting((block, a, b) => block.op(name, [asNumbers(block, a), asNumbers(block, b)]));

/** TensorFlow refuses a negative int32 exponent. Gradwire then gives 0, unless the base is 1 or -1. */
function power(block: Block, base: Value, exponent: Value): Value {
  if (holdsFloats(base) || (fillOf(exponent) ?? -1) >= 0) return block.op('Pow', [base, exponent]);
  const isNegative = block.op('Less', [exponent, 0]);
  const safe = block.op('SelectV2', [isNegative, block.op('FloorMod', [exponent, 2]), exponent]);
  const vanishes = block.op('LogicalAnd', [isNegative, block.op('NotEqual', [block.op('Abs', [base]), 1])]);
  return block.op('SelectV2', [vanishes, 0, block.op('Pow', [base, safe])]);
}

/** Casts NaN to 0, and a float out of range to the nearest integer. TensorFlow leaves both to the processor. */
function saturated(block: Block, x: Value, dtype: DType): Value {
  const { lowest, highest } = DTYPES[dtype];
  const isTooLarge = block.op('LessEqual', [highest + 1, x]);
  const isUnfit = block.op('LogicalOr', [isTooLarge, block.op('IsNan', [x])]);
  const fitting = block.op('SelectV2', [isUnfit, 0, block.op('Maximum', [x, lowest])]);
  return block.op('SelectV2', [isTooLarge, highest, block.cast(fitting, dtype)]);
}

const sameNamed = <Name extends OpName>(...names: Name[]): Record<Name, Plain> =>
  Object.fromEntries(names.map((name) => [name, as(name)])) as Record<Name, Plain>;

export const elementwiseRules: Rules<Exclude<ElementwiseOp, CompositeOp>> = {
  ...sameNamed('Sin', 'Cos', 'Asin', 'Acos', 'Atan2', 'Sinh', 'Cosh', 'Tanh', 'Asinh', 'Acosh', 'Atanh'),
  ...sameNamed('Exp', 'Expm1', 'Log', 'Log1p', 'Sqrt', 'Rsqrt', 'Erf', 'Sigmoid', 'Softplus', 'Relu'),
  ...sameNamed('Abs', 'Neg', 'Sign', 'Ceil', 'Floor', 'Round', 'Maximum', 'Minimum'),
  ...sameNamed('Sub', 'Mul', 'DivNoNan', 'FloorDiv'),
  ...sameNamed('Equal', 'IsInf', 'LogicalAnd', 'LogicalNot', 'LogicalOr'),

  Add: as('AddV2'),
  Div: as('RealDiv'),
  Mod: as('FloorMod'),
  Pow: broadcasting(power),
  IsNaN: as('IsNan'),
  Less: ordering('Less'),
  LessEqual: ordering('LessEqual'),
  Cast: ([x], { block }, { dtype }) =>
    holdsFloats(x) && isInteger(dtype) ? saturated(block, x, dtype) : block.cast(x, dtype),
  Where: as('SelectV2'),
};
