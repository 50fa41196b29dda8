// Tells a model's format from the first bytes of its file, and says what to do about those that cannot be opened.

import { damaged, unsupported } from '../io/errors.js';
import type { InputFile } from '../io/input-file.js';
import { isRecord } from '../io/weights/entry.js';
import { otherFormatError, textOf } from '../io/wrong-files.js';
import { invalid } from '../protocol/status.js';

const ADVICE = 'In Python, save the model with model.export(folder) or tf.saved_model.save';

/* eslint-disable no-control-regex -- These patterns match bytes. */
const REFUSED: readonly (readonly [RegExp, () => Error])[] = [
  [/^.{4}TFL3/s, () => unsupported(`it is a TensorFlow Lite model. ${ADVICE}`)],
  [
    /^.{4}ORTM/s,
    () => unsupported("it is in ONNX Runtime's own format. Use the .onnx file that it was made from"),
  ],
  [
    /^\s*(#[^\n]*\n\s*)*(node|library|versions|meta_graphs|saved_model_schema_version)\s*[:{]/,
    () => unsupported('it is a graph in text format. Save it with as_text=False'),
  ],
  [/^(.{8}\{"|.{7}\0\s+\{|\x93NUMPY)/s, () => invalid('it holds weights and no graph. Use loadWeights')],
];

export type Format = 'SavedModel' | 'GraphDef' | 'model.json' | 'ONNX' | 'zip';

export function formatOf({ head, size, baseName }: InputFile): Format {
  const text = textOf(head);
  if (size === 0) throw damaged('it is empty');
  // A GraphDef starts with lengths, which may read as any text. No text has \x12, the tag of a node's op.
  if (text.startsWith('\n') && text.includes('\x12')) return 'GraphDef';
  if (/^(\xef\xbb\xbf)?\s*\{\s*["}]/.test(text)) return 'model.json';
  if (text.startsWith('PK\x03\x04')) return 'zip';
  // An ONNX model starts with its version, which is 2 or more where a SavedModel's is 1.
  if (/^\x08[\x02-\x20][\x12\x1a\x22\x28\x32\x3a\x42]/.test(text)) return 'ONNX';
  const refusal = REFUSED.find(([pattern]) => pattern.test(text))?.[1]() ?? otherFormatError(head);
  if (refusal) throw refusal;
  if (/\.onnx$/i.test(baseName)) return 'ONNX';
  // A SavedModel starts with the tag of its version, or without one, with the tag of its graph.
  const isSavedModel = text.startsWith('\x08') || (text.startsWith('\x12') && baseName === 'saved_model.pb');
  return isSavedModel ? 'SavedModel' : 'GraphDef';
}

export const isLayersModel = ({ format, modelTopology }: Record<string, unknown>): boolean =>
  format === 'layers-model' ||
  (isRecord(modelTopology) && ['model_config', 'class_name'].some((key) => key in modelTopology));
