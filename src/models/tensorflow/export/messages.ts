// The messages of a SavedModel that only a writer needs: all of a function, and the objects that Python rebuilds.

import { Child } from '../../../io/weights/tensorflow/object-graph.js';
import {
  bool,
  int32,
  map,
  message,
  optional,
  plain,
  repeated,
  string,
  type Message,
  type Of,
} from '../../../io/weights/tensorflow/protobuf.js';
import { TensorShape } from '../../../io/weights/tensorflow/tensors.js';
import { AttrValue, NodeDef, SignatureDef } from '../graph-def.js';

const Argument = message<{ name: string; type: number }>(() => ({
  name: [1, plain(string, '')],
  type: [3, plain(int32, 0)],
}));

const Signature = message<{
  name: string;
  inputs: Of<typeof Argument>[];
  outputs: Of<typeof Argument>[];
  isStateful: boolean;
  controlOutputs: string[];
}>(() => ({
  name: [1, plain(string, '')],
  inputs: [2, repeated(Argument)],
  outputs: [3, repeated(Argument)],
  isStateful: [17, plain(bool, false)],
  controlOutputs: [20, repeated(string)],
}));

export interface FunctionDef {
  signature?: Of<typeof Signature>;
  nodes: NodeDef[];
  results: Map<string, string>;
  attr: Map<string, AttrValue>;
  controlResults: Map<string, string>;
}

const FunctionDef = message<FunctionDef>(() => ({
  signature: [1, optional(Signature)],
  nodes: [3, repeated(NodeDef)],
  results: [4, map(string)],
  attr: [5, map(AttrValue)],
  controlResults: [6, map(string)],
}));

const Library = message<{ functions: FunctionDef[] }>(() => ({ functions: [1, repeated(FunctionDef)] }));

const Version = message<{ producer: number; minConsumer: number }>(() => ({
  producer: [1, plain(int32, 0)],
  minConsumer: [2, plain(int32, 0)],
}));

/** The version of TensorFlow 2.19's graphs, and the oldest reader that it allows. */
export const GRAPH_VERSION = { producer: 2129, minConsumer: 12 };

export const GraphDef = message<{
  nodes: NodeDef[];
  library?: Of<typeof Library>;
  version?: Of<typeof Version>;
}>(() => ({
  nodes: [1, repeated(NodeDef)],
  library: [2, optional(Library)],
  version: [4, optional(Version)],
}));

/** A Python value. */
export interface Structured {
  none?: object;
  string?: string;
  tensor?: { name: string; shape?: TensorShape; dtype: number };
  list?: { values: Structured[] };
  tuple?: { values: Structured[] };
  dict?: { fields: Map<string, Structured> };
  namedTuple?: { name: string; fields: { key: string; value?: Structured }[] };
}

type Part<Key extends keyof Structured> = NonNullable<Structured[Key]>;

const Sequence = message<Part<'list'>>(() => ({ values: [1, repeated(Structured)] }));

const TensorSpec = message<Part<'tensor'>>(() => ({
  name: [1, plain(string, '')],
  shape: [2, optional(TensorShape)],
  dtype: [3, plain(int32, 0)],
}));

const Pair = message<Part<'namedTuple'>['fields'][number]>(() => ({
  key: [1, plain(string, '')],
  value: [2, optional(Structured)],
}));

const NamedTuple = message<Part<'namedTuple'>>(() => ({
  name: [1, plain(string, '')],
  fields: [2, repeated(Pair)],
}));

const Structured: Message<Structured> = message(() => ({
  none: [1, optional(message<object>(() => ({})))],
  string: [13, optional(string)],
  tensor: [33, optional(TensorSpec)],
  list: [51, optional(Sequence)],
  tuple: [52, optional(Sequence)],
  dict: [53, optional(message<Part<'dict'>>(() => ({ fields: [1, map(Structured)] })))],
  namedTuple: [54, optional(NamedTuple)],
}));

export interface FunctionSpec {
  argSpec?: Structured;
  inputSignature?: Structured;
}

const FunctionSpec = message<FunctionSpec>(() => ({
  argSpec: [1, optional(Structured)],
  inputSignature: [5, optional(Structured)],
}));

const UserObject = message<{ identifier: string; version?: Of<typeof Version> }>(() => ({
  identifier: [1, plain(string, '')],
  version: [2, optional(Version)],
}));

const SavedFunction = message<{ traces: string[]; spec?: FunctionSpec }>(() => ({
  traces: [1, repeated(string)],
  spec: [2, optional(FunctionSpec)],
}));

const SavedVariable = message<{ dtype: number; shape?: TensorShape; trainable: boolean; name: string }>(
  () => ({
    dtype: [1, plain(int32, 0)],
    shape: [2, optional(TensorShape)],
    trainable: [3, plain(bool, false)],
    name: [6, plain(string, '')],
  }),
);

const BareTrace = message<{ name: string; keywords: string[]; positional: number; spec?: FunctionSpec }>(
  () => ({
    name: [1, plain(string, '')],
    keywords: [2, repeated(string)],
    positional: [3, plain(int32, 0)],
    spec: [4, optional(FunctionSpec)],
  }),
);

export interface SavedObject {
  children: Child[];
  userObject?: Of<typeof UserObject>;
  function?: Of<typeof SavedFunction>;
  variable?: Of<typeof SavedVariable>;
  trace?: Of<typeof BareTrace>;
}

const SavedObject = message<SavedObject>(() => ({
  children: [1, repeated(Child)],
  userObject: [4, optional(UserObject)],
  function: [6, optional(SavedFunction)],
  variable: [7, optional(SavedVariable)],
  trace: [8, optional(BareTrace)],
}));

const SavedTrace = message<{ boundInputs: number[]; inputs?: Structured; outputs?: Structured }>(() => ({
  boundInputs: [2, repeated(int32)],
  inputs: [3, optional(Structured)],
  outputs: [4, optional(Structured)],
}));

export interface ObjectGraph {
  objects: SavedObject[];
  traces: Map<string, Of<typeof SavedTrace>>;
}

const ObjectGraph = message<ObjectGraph>(() => ({
  objects: [1, repeated(SavedObject)],
  traces: [2, map(SavedTrace)],
}));

const Saver = message<{ filename: string; save: string; restore: string; version: number }>(() => ({
  filename: [1, plain(string, '')],
  save: [2, plain(string, '')],
  restore: [3, plain(string, '')],
  version: [7, plain(int32, 0)],
}));

const MetaInfo = message<{ tags: string[]; omitsDefaults: boolean }>(() => ({
  tags: [4, repeated(string)],
  omitsDefaults: [7, plain(bool, false)],
}));

const MetaGraph = message<{
  info?: Of<typeof MetaInfo>;
  graph?: Of<typeof GraphDef>;
  saver?: Of<typeof Saver>;
  signatures: Map<string, SignatureDef>;
  objects?: ObjectGraph;
}>(() => ({
  info: [1, optional(MetaInfo)],
  graph: [2, optional(GraphDef)],
  saver: [3, optional(Saver)],
  signatures: [5, map(SignatureDef)],
  objects: [7, optional(ObjectGraph)],
}));

export const SavedModel = message<{ version: number; metaGraphs: Of<typeof MetaGraph>[] }>(() => ({
  version: [1, plain(int32, 0)],
  metaGraphs: [2, repeated(MetaGraph)],
}));
