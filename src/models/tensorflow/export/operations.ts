// The inputs and outputs of the TensorFlow ops that an export uses. Inside a function, a node's input names the output
// that it reads, as in `node:values:0`, so the writer must know those names.

import { typeNumber } from '../../../io/weights/tensorflow/data-types.js';
import { DTYPES, type DType } from '../../../protocol/dtype.js';

const OTHER_TYPES = ['string', 'resource', 'variant', 'uint32', 'uint64'] as const;

/** One of Gradwire's dtypes, or one that only TensorFlow has. */
export type Type = DType | (typeof OTHER_TYPES)[number];

/** TensorFlow's number for each type. */
export const TYPES = Object.fromEntries([
  ...OTHER_TYPES.map((type) => [type, typeNumber(type)]),
  ...Object.entries(DTYPES).map(([dtype, { tensorflow }]) => [dtype, tensorflow]),
]) as Readonly<Record<Type, number>>;

const UNARY = 'T -> y:T';
const BINARY = 'T T -> z:T';
const TEST = 'T -> y:bool';
const COMPARISON = 'T T -> z:bool';
const WITH_INTS = 'T int32 -> output:T';
const SAME = 'T -> output:T';

/**
 * The types of the inputs, then the names and types of the outputs. A word such as `T` is the attribute that holds
 * the type. `N*T` is a list of values that share a type, and `*T` a list in which each has its own.
 */
const SIGNATURES = {
  Abs: UNARY,
  Acos: UNARY,
  Acosh: UNARY,
  AddV2: BINARY,
  All: 'bool int32 -> output:bool',
  Any: 'bool int32 -> output:bool',
  ArgMax: 'T int32 -> output:output_type',
  ArgMin: 'T int32 -> output:output_type',
  Asin: UNARY,
  Asinh: UNARY,
  Assert: 'bool *T ->',
  AssignVariableOp: 'resource dtype ->',
  Atan2: BINARY,
  Atanh: UNARY,
  AvgPool: SAME,
  AvgPoolGrad: 'int32 T -> output:T',
  BatchMatMulV2: 'T T -> output:T',
  Bitcast: 'T -> output:type',
  BroadcastTo: WITH_INTS,
  Cast: 'SrcT -> y:DstT',
  Ceil: UNARY,
  CheckNumerics: SAME,
  ConcatV2: 'N*T int32 -> output:T',
  Const: '-> output:dtype',
  Conv2D: 'T T -> output:T',
  Conv2DBackpropFilter: 'T int32 T -> output:T',
  Conv2DBackpropInput: 'int32 T T -> output:T',
  Cos: UNARY,
  Cosh: UNARY,
  Cumprod: 'T int32 -> out:T',
  Cumsum: 'T int32 -> out:T',
  DepthwiseConv2dNative: 'T T -> output:T',
  DepthwiseConv2dNativeBackpropFilter: 'T int32 T -> output:T',
  DepthwiseConv2dNativeBackpropInput: 'int32 T T -> output:T',
  DivNoNan: BINARY,
  Equal: COMPARISON,
  Erf: UNARY,
  Exp: UNARY,
  Expm1: UNARY,
  Fill: 'int32 T -> output:T',
  Floor: UNARY,
  FloorDiv: BINARY,
  FloorMod: BINARY,
  GatherV2: 'Tparams Tindices Taxis -> output:Tparams',
  Identity: SAME,
  If: 'Tcond *Tin -> output:*Tout',
  IsInf: TEST,
  IsNan: TEST,
  Less: COMPARISON,
  LessEqual: COMPARISON,
  Log: UNARY,
  Log1p: UNARY,
  LogSoftmax: 'T -> logsoftmax:T',
  LogicalAnd: 'bool bool -> z:bool',
  LogicalNot: 'bool -> y:bool',
  LogicalOr: 'bool bool -> z:bool',
  MatMul: 'T T -> product:T',
  Max: WITH_INTS,
  MaxPool: SAME,
  Maximum: BINARY,
  Mean: WITH_INTS,
  Min: WITH_INTS,
  Minimum: BINARY,
  Mul: BINARY,
  Neg: UNARY,
  NoOp: '->',
  NotEqual: COMPARISON,
  OneHot: 'TI int32 T T -> output:T',
  Pack: 'N*T -> output:T',
  PadV2: 'T int32 T -> output:T',
  Placeholder: '-> output:dtype',
  Pow: BINARY,
  Prod: WITH_INTS,
  RandomUniformInt: 'T Tout Tout -> output:Tout',
  Range: 'Tidx Tidx Tidx -> output:Tidx',
  ReadVariableOp: 'resource -> value:dtype',
  RealDiv: BINARY,
  Relu: 'T -> activations:T',
  Reshape: WITH_INTS,
  RestoreV2: 'string string string -> tensors:*dtypes',
  RightShift: BINARY,
  Round: UNARY,
  Rsqrt: UNARY,
  SaveV2: 'string string string *dtypes ->',
  SelectV2: 'bool T T -> output:T',
  Shape: 'T -> output:int32',
  Sigmoid: UNARY,
  Sign: UNARY,
  Sin: UNARY,
  Sinh: UNARY,
  Softplus: 'T -> activations:T',
  Sqrt: UNARY,
  Square: UNARY,
  StatefulPartitionedCall: '*Tin -> output:*Tout',
  StatelessRandomUniformFullIntV2: 'int32 uint64 uint64 int32 -> output:dtype',
  StopGradient: SAME,
  StridedSlice: 'T Index Index Index -> output:T',
  Sub: BINARY,
  Sum: WITH_INTS,
  Tanh: UNARY,
  TensorListReserve: 'shape_type int32 -> handle:variant',
  TensorListSetItem: 'variant int32 element_dtype -> output_handle:variant',
  TensorListStack: 'variant int32 -> tensor:element_dtype',
  TensorScatterUpdate: 'T Tindices T -> output:T',
  Tile: WITH_INTS,
  TopKV2: 'T int32 -> values:T indices:int32',
  Transpose: 'T int32 -> y:T',
  UnsortedSegmentSum: 'T Tindices int32 -> output:T',
  VarHandleOp: '-> resource:resource',
  While: '*T -> output:*T',
};

export type OpName = keyof typeof SIGNATURES;

interface Signature {
  readonly inputs: readonly string[];
  readonly outputs: readonly (readonly [name: string, type: string])[];
}

const parsed = new Map<OpName, Signature>();

export function signatureOf(name: OpName): Signature {
  if (!parsed.has(name)) {
    const [inputs, outputs] = SIGNATURES[name].split('->').map((side) => side.split(' ').filter(Boolean));
    parsed.set(name, { inputs, outputs: outputs.map((output) => output.split(':') as [string, string]) });
  }
  return parsed.get(name)!;
}
