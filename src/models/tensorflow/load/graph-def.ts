// Reads a frozen graph: a GraphDef by itself, with its weights as constants and no signature.

import type { InputFile } from '../../../io/input-file.js';
import type { Loading } from '../../../io/loading.js';
import { decode } from '../../../io/weights/tensorflow/messages.js';
import { invalid } from '../../../protocol/status.js';
import { GraphDefSchema } from '../model_pb.js';
import type { ModelFile } from './model-file.js';
import { Scope } from './scope.js';

export async function readGraphDef(file: InputFile, loading: Loading): Promise<ModelFile> {
  loading.checkSize('it has', file.size);
  const what = 'it is no SavedModel and no model.json, and as a GraphDef it';
  const graph = decode(what, GraphDefSchema, await file.bytes());
  if (graph.node.length === 0)
    throw invalid('it is not a SavedModel, a GraphDef or a TensorFlow.js graph model');
  return { scope: Scope.of(graph), signatures: new Map() };
}
