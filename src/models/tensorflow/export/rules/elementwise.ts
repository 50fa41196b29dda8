import { INT32_MAX, INT32_MIN } from '../../../../protocol/dtype.js';
import type { ElementwiseOp } from '../../../../protocol/primitives/elementwise.js';
import type { CompositeOp } from '../../../../protocol/primitives/index.js';
import type { Block, Value } from '../block.js';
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

/** TensorFlow puts no order on bools. */
export const asNumbers = (block: Block, x: Value): Value => (x.type === 'bool' ? block.cast(x, 'int32') : x);

const ordering = (name: OpName): Plain =>
  broadcasting((block, a, b) => block.op(name, [asNumbers(block, a), asNumbers(block, b)]));

/** TensorFlow refuses an int32 zero as a divisor, where Gradwire gives 0. */
const dividing = (name: 'FloorDiv' | 'FloorMod'): Plain =>
  broadcasting((block, a, b) => {
    if (a.type === 'float32' || fillOf(b)) return block.op(name, [a, b]);
    const isZero = block.op('Equal', [b, 0]);
    return block.op('SelectV2', [isZero, 0, block.op(name, [a, block.op('SelectV2', [isZero, 1, b])])]);
  });

/** TensorFlow refuses a negative int32 exponent. Only the powers of 1 and -1 are then not 0. */
function power(block: Block, base: Value, exponent: Value): Value {
  if (base.type === 'float32' || (fillOf(exponent) ?? -1) >= 0) return block.op('Pow', [base, exponent]);
  const isNegative = block.op('Less', [exponent, 0]);
  const safe = block.op('SelectV2', [isNegative, block.op('FloorMod', [exponent, 2]), exponent]);
  const vanishes = block.op('LogicalAnd', [isNegative, block.op('NotEqual', [block.op('Abs', [base]), 1])]);
  return block.op('SelectV2', [vanishes, 0, block.op('Pow', [base, safe])]);
}

/** TensorFlow leaves it to the processor what becomes of NaN and of a float out of range. */
function saturated(block: Block, x: Value): Value {
  const isTooLarge = block.op('LessEqual', [2 ** 31, x]);
  const isUnfit = block.op('LogicalOr', [isTooLarge, block.op('IsNan', [x])]);
  const fitting = block.op('SelectV2', [isUnfit, 0, block.op('Maximum', [x, INT32_MIN])]);
  return block.op('SelectV2', [isTooLarge, INT32_MAX, block.cast(fitting, 'int32')]);
}

export const elementwisePrimitives: Rules<Exclude<ElementwiseOp, CompositeOp>> = {
  Abs: as('Abs'),
  Acos: as('Acos'),
  Acosh: as('Acosh'),
  Asin: as('Asin'),
  Asinh: as('Asinh'),
  Atanh: as('Atanh'),
  Ceil: as('Ceil'),
  Cos: as('Cos'),
  Cosh: as('Cosh'),
  Erf: as('Erf'),
  Exp: as('Exp'),
  Expm1: as('Expm1'),
  Floor: as('Floor'),
  Log: as('Log'),
  Log1p: as('Log1p'),
  Neg: as('Neg'),
  Relu: as('Relu'),
  Round: as('Round'),
  Rsqrt: as('Rsqrt'),
  Sigmoid: as('Sigmoid'),
  Sign: as('Sign'),
  Sin: as('Sin'),
  Sinh: as('Sinh'),
  Softplus: as('Softplus'),
  Sqrt: as('Sqrt'),
  Tanh: as('Tanh'),

  Add: as('AddV2'),
  Atan2: as('Atan2'),
  Div: as('RealDiv'),
  DivNoNan: as('DivNoNan'),
  FloorDiv: dividing('FloorDiv'),
  Maximum: as('Maximum'),
  Minimum: as('Minimum'),
  Mod: dividing('FloorMod'),
  Mul: as('Mul'),
  Pow: broadcasting(power),
  Sub: as('Sub'),

  Equal: as('Equal'),
  IsInf: as('IsInf'),
  IsNaN: as('IsNan'),
  Less: ordering('Less'),
  LessEqual: ordering('LessEqual'),
  LogicalAnd: as('LogicalAnd'),
  LogicalNot: as('LogicalNot'),
  LogicalOr: as('LogicalOr'),

  Cast: ([x], { block }, { dtype }) =>
    x.type === 'float32' && dtype === 'int32' ? saturated(block, x) : block.cast(x, dtype),
  Where: as('SelectV2'),
};
