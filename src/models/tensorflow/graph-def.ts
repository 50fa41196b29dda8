// The messages of a TensorFlow graph and of a SavedModel, as far as Gradwire reads or writes them.

import {
  bool,
  bytes,
  double,
  float,
  int32,
  int64,
  map,
  message,
  optional,
  plain,
  repeated,
  string,
  uint32,
  uint64,
  type Message,
} from '../../io/weights/tensorflow/protobuf.js';
import { TensorShape } from '../../io/weights/tensorflow/tensors.js';

export interface TensorProto {
  dtype: number;
  shape?: TensorShape;
  content?: Uint8Array;
  floats: number[];
  doubles: number[];
  ints: number[];
  strings: Uint8Array[];
  int64s: number[];
  bools: boolean[];
  /** The bits of float16 or bfloat16 values. */
  halves: number[];
  uint32s: number[];
  uint64s: number[];
}

export const TensorProto = message<TensorProto>(() => ({
  dtype: [1, plain(int32, 0)],
  shape: [2, optional(TensorShape)],
  content: [4, optional(bytes)],
  floats: [5, repeated(float)],
  doubles: [6, repeated(double)],
  ints: [7, repeated(int32)],
  strings: [8, repeated(bytes)],
  int64s: [10, repeated(int64)],
  bools: [11, repeated(bool)],
  halves: [13, repeated(int32)],
  uint32s: [16, repeated(uint32)],
  uint64s: [17, repeated(uint64)],
}));

export interface FunctionReference {
  name: string;
  attr: Map<string, AttrValue>;
}

const FunctionReference: Message<FunctionReference> = message(() => ({
  name: [1, plain(string, '')],
  attr: [2, map(AttrValue)],
}));

export interface AttrList {
  s: Uint8Array[];
  i: number[];
  f: number[];
  b: boolean[];
  type: number[];
  shape: TensorShape[];
  func: FunctionReference[];
}

const AttrList = message<AttrList>(() => ({
  s: [2, repeated(bytes)],
  i: [3, repeated(int64)],
  f: [4, repeated(float)],
  b: [5, repeated(bool)],
  type: [6, repeated(int32)],
  shape: [7, repeated(TensorShape)],
  func: [9, repeated(FunctionReference)],
}));

export interface AttrValue {
  list?: AttrList;
  s?: Uint8Array;
  i?: number;
  f?: number;
  b?: boolean;
  type?: number;
  shape?: TensorShape;
  tensor?: TensorProto;
  func?: FunctionReference;
}

export const AttrValue: Message<AttrValue> = message(() => ({
  list: [1, optional(AttrList)],
  s: [2, optional(bytes)],
  i: [3, optional(int64)],
  f: [4, optional(float)],
  b: [5, optional(bool)],
  type: [6, optional(int32)],
  shape: [7, optional(TensorShape)],
  tensor: [8, optional(TensorProto)],
  func: [10, optional(FunctionReference)],
}));

export interface NodeDef {
  name: string;
  op: string;
  input: string[];
  device?: string;
  attr: Map<string, AttrValue>;
}

export const NodeDef = message<NodeDef>(() => ({
  name: [1, plain(string, '')],
  op: [2, plain(string, '')],
  input: [3, repeated(string)],
  device: [4, optional(string)],
  attr: [5, map(AttrValue)],
}));

export interface ArgDef {
  name: string;
  type: number;
}

const ArgDef = message<ArgDef>(() => ({ name: [1, plain(string, '')], type: [3, plain(int32, 0)] }));

export interface OpDef {
  name: string;
  inputArg: ArgDef[];
  outputArg: ArgDef[];
  isStateful: boolean;
}

const OpDef = message<OpDef>(() => ({
  name: [1, plain(string, '')],
  inputArg: [2, repeated(ArgDef)],
  outputArg: [3, repeated(ArgDef)],
  isStateful: [17, plain(bool, false)],
}));

export interface FunctionDef {
  signature?: OpDef;
  nodeDef: NodeDef[];
  ret: Map<string, string>;
  controlRet: Map<string, string>;
}

const FunctionDef = message<FunctionDef>(() => ({
  signature: [1, optional(OpDef)],
  nodeDef: [3, repeated(NodeDef)],
  ret: [4, map(string)],
  controlRet: [6, map(string)],
}));

export interface GraphDef {
  node: NodeDef[];
  library?: { function: FunctionDef[] };
  versions?: { producer: number };
}

export const GraphDef = message<GraphDef>(() => ({
  node: [1, repeated(NodeDef)],
  library: [
    2,
    optional(message<{ function: FunctionDef[] }>(() => ({ function: [1, repeated(FunctionDef)] }))),
  ],
  versions: [4, optional(message<{ producer: number }>(() => ({ producer: [1, plain(int32, 0)] })))],
}));

export interface TensorInfo {
  name: string;
  dtype: number;
  shape?: TensorShape;
}

const TensorInfo = message<TensorInfo>(() => ({
  name: [1, plain(string, '')],
  dtype: [2, plain(int32, 0)],
  shape: [3, optional(TensorShape)],
}));

export interface SignatureDef {
  inputs: Map<string, TensorInfo>;
  outputs: Map<string, TensorInfo>;
  methodName: string;
}

export const SignatureDef = message<SignatureDef>(() => ({
  inputs: [1, map(TensorInfo)],
  outputs: [2, map(TensorInfo)],
  methodName: [3, plain(string, '')],
}));
