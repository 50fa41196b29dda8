// Tells a model's format from its content.

import { damaged, parsing, unsupported } from '../io/errors.js';
import { kerasFile, otherFormatError, textOf } from '../io/foreign.js';
import type { InputFile } from '../io/input-file.js';
import type { Loading } from '../io/loading.js';
import { invalid } from '../protocol/status.js';
import { GraphDef } from './tensorflow/graph-def.js';
import { frozenModel } from './tensorflow/load/frozen.js';
import type { ModelFile } from './tensorflow/load/model-file.js';
import { savedModel } from './tensorflow/load/saved-model.js';
import { webModel } from './tensorflow/load/web-model.js';

const ADVICE = 'In Python, save the model with model.export(folder) or tf.saved_model.save';

/* eslint-disable no-control-regex */
const OTHERS: readonly (readonly [RegExp, () => Error])[] = [
  [/^.{4}TFL3/s, () => unsupported(`it is a TensorFlow Lite model. ${ADVICE}`)],
  [/^PK\x03\x04.{26}(metadata\.json|config\.json|model\.weights)/s, kerasFile],
  [/^PK\x03\x04/, () => unsupported('it is a zip archive. If it holds a SavedModel, unpack it')],
  [
    /^\x08[\x02-\x20][\x12\x1a\x22\x28\x32\x3a]/,
    () => unsupported('it is an ONNX model. Convert it to a SavedModel'),
  ],
  [
    /^\s*(#[^\n]*\n\s*)*(node|library|versions|meta_graphs|saved_model_schema_version)\s*[:{]/,
    () => unsupported('it is a graph in text format. Save it with as_text=False'),
  ],
  [/^(.{8}\{"|.{7}\0\s+\{|\x93NUMPY)/s, () => invalid('it holds weights and no graph. Use loadWeights')],
];

/** The version of the schema, which is 1, and then a MetaGraph. */
const SAVED_MODEL = /^(\x08\x01)?\x12/;
/* eslint-enable no-control-regex */

export async function openModelFile(file: InputFile, loading: Loading): Promise<ModelFile> {
  const head = textOf(file.head);
  if (file.size === 0) throw damaged('it is empty');
  // The lengths at the start of a GraphDef may read as any text, but no text has the tag of its first node's op.
  const isGraph = head.startsWith('\n') && head.includes('\x12');
  if (!isGraph && /^(\xef\xbb\xbf)?\s*\{\s*["}]/.test(head))
    return webModel(await file.json(), file, loading);
  const other = OTHERS.find(([pattern]) => pattern.test(head))?.[1]() ?? otherFormatError(file.head);
  if (other && !isGraph) throw other;
  loading.checkSize('it has', file.size);
  const bytes = await file.bytes();
  if (head.startsWith('\x08') || (SAVED_MODEL.test(head) && file.baseName === 'saved_model.pb'))
    return savedModel(bytes, file, loading);
  const graph = parsing('it is no SavedModel and no model.json, and as a GraphDef it', () =>
    GraphDef.decode(bytes),
  );
  if (graph.node.length === 0)
    throw invalid('it is not a SavedModel, a GraphDef or a TensorFlow.js graph model');
  return frozenModel(graph);
}
