import { isComplex, isInteger, isSigned } from '../../../../protocol/dtype.js';
import type { ElementwiseOp } from '../../../../protocol/primitives/elementwise.js';
import type { CompositeOp } from '../../../../protocol/primitives/index.js';
import { dtypeIn, holdsBools, type Block, type Value } from '../block.js';
import type { OpName } from '../operations.js';
import {
  complexExpm1,
  complexLog,
  complexLog1p,
  complexPower,
  complexQuotient,
  complexQuotientOrZero,
  complexRsqrt,
  partsOf,
} from './complex.js';
import { shifting, wholePower } from './integers.js';
import { broadcast, MOST_BROADCAST_AXES } from './layout.js';
import type { Context, Rules } from './rule.js';

type Compute = (block: Block, ...inputs: Value[]) => Value;
type Plain = (inputs: readonly Value[], context: Context) => Value;

const broadcasting =
  (compute: Compute): Plain =>
  (inputs, { block, shapes, outputs: [{ shape }] }) => {
    const isNative = (i: number): boolean => shape.length <= MOST_BROADCAST_AXES || shapes[i].length === 0;
    return compute(block, ...inputs.map((x, i) => (isNative(i) ? x : broadcast(block, x, shapes[i], shape))));
  };

const as = (name: OpName): Plain => broadcasting((block, ...inputs) => block.op(name, inputs));

/** TensorFlow cannot compare or sort bools. */
export const asNumbers = (block: Block, x: Value): Value => (holdsBools(x) ? block.cast(x, 'int32') : x);

const ordering = (name: OpName): Plain =>
  broadcasting((block, a, b) => block.op(name, [asNumbers(block, a), asNumbers(block, b)]));

/** TensorFlow's op of this name, but for the dtypes that it has no kernel for, or gives other values for. */
const except = (
  name: OpName,
  { unsigned, integer, complex }: Partial<Record<'unsigned' | 'integer' | 'complex', Compute>>,
): Plain =>
  broadcasting((block, ...inputs) => {
    const dtype = dtypeIn(inputs[0]);
    const ofIntegers = isSigned(dtype) ? integer : (unsigned ?? integer);
    const compute = isInteger(dtype) ? ofIntegers : isComplex(dtype) && complex;
    return compute ? compute(block, ...inputs) : block.op(name, inputs);
  });

const inEitherPart =
  (name: 'IsInf' | 'IsNan'): Compute =>
  (block, z) =>
    block.op(
      'LogicalOr',
      partsOf(block, z).map((part) => block.op(name, [part])),
    );

const sameNamed = <Name extends OpName>(...names: Name[]): Record<Name, Plain> =>
  Object.fromEntries(names.map((name) => [name, as(name)])) as Record<Name, Plain>;

export const elementwiseRules: Rules<Exclude<ElementwiseOp, CompositeOp | 'Cast'>> = {
  ...sameNamed('Sin', 'Cos', 'Asin', 'Acos', 'Atan2', 'Sinh', 'Cosh', 'Tanh', 'Asinh', 'Acosh', 'Atanh'),
  ...sameNamed('Exp', 'Sqrt', 'Erf', 'Erfc', 'Sigmoid', 'Softplus', 'Relu'),
  ...sameNamed('Ceil', 'Floor', 'Round', 'Maximum', 'Minimum'),
  ...sameNamed('Sub', 'Mul', 'FloorDiv'),
  ...sameNamed('Equal', 'LogicalAnd', 'LogicalNot', 'LogicalOr'),
  ...sameNamed('BitwiseAnd', 'BitwiseOr', 'BitwiseXor', 'Complex', 'Imag'),

  Abs: except('Abs', { unsigned: (_, x) => x, complex: (block, z) => block.op('ComplexAbs', [z]) }),
  Neg: except('Neg', { unsigned: (block, x) => block.op('Sub', [0, x]) }),
  Sign: except('Sign', { unsigned: (block, x) => block.op('Minimum', [x, 1]) }),
  Expm1: except('Expm1', { complex: complexExpm1 }),
  Log: except('Log', { complex: complexLog }),
  Log1p: except('Log1p', { complex: complexLog1p }),
  Rsqrt: except('Rsqrt', { complex: complexRsqrt }),
  Add: as('AddV2'),
  Div: except('RealDiv', { complex: complexQuotient }),
  DivNoNan: except('DivNoNan', { complex: complexQuotientOrZero }),
  Mod: as('FloorMod'),
  Pow: except('Pow', { integer: wholePower, complex: complexPower }),
  LeftShift: broadcasting(shifting('LeftShift')),
  RightShift: broadcasting(shifting('RightShift')),
  IsInf: except('IsInf', { complex: inEitherPart('IsInf') }),
  IsNaN: except('IsNan', { complex: inEitherPart('IsNan') }),
  Less: ordering('Less'),
  LessEqual: ordering('LessEqual'),
  Where: as('SelectV2'),
};
