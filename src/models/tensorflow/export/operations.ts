// The inputs and outputs of the TensorFlow ops that an export uses. Inside a function, a node's input names the output
// that it reads, as in `node:values:0`, so the writer must know those names.

import { typeNumber } from '../../../io/weights/tensorflow/data-types.js';
import { DTYPES, type DType } from '../../../protocol/dtype.js';

const OTHER_TYPES = ['string', 'resource', 'variant'] as const;

/** One of Gradwire's dtypes, or one that only TensorFlow has. */
export type Type = DType | (typeof OTHER_TYPES)[number];

/** TensorFlow's number for each type. */
export const TYPES = Object.fromEntries([
  ...OTHER_TYPES.map((type) => [type, typeNumber(type)]),
  ...Object.entries(DTYPES).map(([dtype, { tensorflow }]) => [dtype, tensorflow]),
]) as Readonly<Record<Type, number>>;

/**
 * The ops that have each signature. A signature gives the types of the inputs, then the names and types of the outputs.
 * A word such as `T` is the attribute that holds the type. `N*T` is a list of values that share a type, and `*T` a list
 * in which each has its own.
 */
const OPS = {
  'T -> y:T': `Abs Acos Acosh Asin Asinh Atanh Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Log Log1p Neg Round
    Rsqrt Sigmoid Sign Sin Sinh Sqrt Square Tanh`,
  'T T -> z:T': `AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor DivNoNan FloorDiv FloorMod LeftShift
    Maximum Minimum Mul Pow RealDiv RightShift Sub`,
  'T int32 -> output:T': 'BroadcastTo Max Mean Min Prod Reshape Sum Tile',
  'T -> output:T': 'AvgPool CheckNumerics Identity MaxPool StopGradient',
  'T T -> z:bool': 'Equal Less LessEqual NotEqual',
  'T T -> output:T': 'BatchMatMulV2 Conv2D DepthwiseConv2dNative',
  'T int32 T -> output:T': 'Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter PadV2',
  'bool int32 -> output:bool': 'All Any',
  'T int32 -> output:output_type': 'ArgMax ArgMin',
  'int32 T -> output:T': 'AvgPoolGrad Fill',
  '-> output:dtype': 'Const Placeholder',
  'int32 T T -> output:T': 'Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput',
  'T int32 -> out:T': 'Cumprod Cumsum',
  'complex64 -> output:float32': 'Imag Real',
  'T -> y:bool': 'IsInf IsNan',
  'bool bool -> z:bool': 'LogicalAnd LogicalOr',
  'T -> activations:T': 'Relu Softplus',
  'bool *T ->': 'Assert',
  'resource dtype ->': 'AssignVariableOp',
  'T -> output:type': 'Bitcast',
  'SrcT -> y:DstT': 'Cast',
  'float32 float32 -> out:complex64': 'Complex',
  'complex64 -> y:float32': 'ComplexAbs',
  'complex64 -> output:complex64': 'FFT',
  'N*T int32 -> output:T': 'ConcatV2',
  'Tparams Tindices Taxis -> output:Tparams': 'GatherV2',
  'Tcond *Tin -> output:*Tout': 'If',
  'T -> logsoftmax:T': 'LogSoftmax',
  'bool -> y:bool': 'LogicalNot',
  'T T -> product:T': 'MatMul',
  '->': 'NoOp',
  'TI int32 T T -> output:T': 'OneHot',
  'N*T -> output:T': 'Pack',
  'T Tout Tout -> output:Tout': 'RandomUniformInt',
  'Tidx Tidx Tidx -> output:Tidx': 'Range',
  'resource -> value:dtype': 'ReadVariableOp',
  'string string string -> tensors:*dtypes': 'RestoreV2',
  'string string string *dtypes ->': 'SaveV2',
  'bool T T -> output:T': 'SelectV2',
  'T -> output:int32': 'Shape',
  '*Tin -> output:*Tout': 'StatefulPartitionedCall',
  'int32 uint64 uint64 int32 -> output:dtype': 'StatelessRandomUniformFullIntV2',
  'T Index Index Index -> output:T': 'StridedSlice',
  'shape_type int32 -> handle:variant': 'TensorListReserve',
  'variant int32 element_dtype -> output_handle:variant': 'TensorListSetItem',
  'variant int32 -> tensor:element_dtype': 'TensorListStack',
  'T Tindices T -> output:T': 'TensorScatterUpdate',
  'T int32 -> values:T indices:int32': 'TopKV2',
  'T int32 -> y:T': 'Transpose',
  'T Tindices int32 -> output:T': 'UnsortedSegmentSum',
  '-> resource:resource': 'VarHandleOp',
  '*T -> output:*T': 'While',
} as const;

/** `'a b'` becomes `'a' | 'b'`. */
type Words<Text, Found = never> = Text extends `${infer First} ${infer Rest}`
  ? Words<Rest, Found | (First extends `${infer Word}\n` ? Word : First)>
  : Exclude<Found | Text, ''>;

export type OpName = Words<(typeof OPS)[keyof typeof OPS]>;

interface OpSignature {
  readonly inputs: readonly string[];
  readonly outputs: readonly (readonly [name: string, type: string])[];
}

export const SIGNATURES = Object.fromEntries(
  Object.entries(OPS).flatMap(([signature, names]) => {
    const [inputs, outputs] = signature.split('->').map((side) => side.split(' ').filter(Boolean));
    const parsed = { inputs, outputs: outputs.map((output) => output.split(':')) };
    return names.split(/\s+/).map((name) => [name, parsed]);
  }),
) as unknown as Readonly<Record<OpName, OpSignature>>;
