// The messages around a SavedModel's graph, as far as loading needs them.

import {
  bool,
  bytes,
  int32,
  map,
  message,
  optional,
  plain,
  repeated,
  string,
} from '../../../io/weights/tensorflow/protobuf.js';
import { GraphDef, SignatureDef } from '../graph-def.js';

interface SavedVariable {
  trainable: boolean;
  name: string;
}

export interface SavedObject {
  children: { id: number; name: string }[];
  variable?: SavedVariable;
}

export interface MetaGraph {
  info?: { tags: string[] };
  graph?: GraphDef;
  saver?: { restoreOp: string };
  collections: Map<string, { messages?: { values: Uint8Array[] } }>;
  signatures: Map<string, SignatureDef>;
  objects?: { nodes: SavedObject[] };
}

type Part<Key extends keyof MetaGraph> = NonNullable<MetaGraph[Key]>;

const Child = message<SavedObject['children'][number]>(() => ({
  id: [1, plain(int32, 0)],
  name: [2, plain(string, '')],
}));

const SavedVariable = message<SavedVariable>(() => ({
  trainable: [3, plain(bool, false)],
  name: [6, plain(string, '')],
}));

const SavedObject = message<SavedObject>(() => ({
  children: [1, repeated(Child)],
  variable: [7, optional(SavedVariable)],
}));

const Messages = message<{ values: Uint8Array[] }>(() => ({ values: [1, repeated(bytes)] }));

const Collection = message<{ messages?: { values: Uint8Array[] } }>(() => ({
  messages: [2, optional(Messages)],
}));

const MetaGraph = message<MetaGraph>(() => ({
  info: [1, optional(message<Part<'info'>>(() => ({ tags: [4, repeated(string)] })))],
  graph: [2, optional(GraphDef)],
  saver: [3, optional(message<Part<'saver'>>(() => ({ restoreOp: [3, plain(string, '')] })))],
  collections: [4, map(Collection)],
  signatures: [5, map(SignatureDef)],
  objects: [7, optional(message<Part<'objects'>>(() => ({ nodes: [1, repeated(SavedObject)] })))],
}));

export const SavedModel = message<{ graphs: MetaGraph[] }>(() => ({ graphs: [2, repeated(MetaGraph)] }));

/** An entry of TensorFlow 1's collections of variables. */
export const VariableDef = message<{ name: string }>(() => ({ name: [1, plain(string, '')] }));
