import type { Device } from '../core/device.js';
import { checkingAsync } from '../core/naming-errors.js';
import { placement } from '../core/placement.js';
import type { InputFile } from '../io/input-file.js';
import {
  load,
  LOAD_OPTIONS,
  type FileSearch,
  type Loading,
  type LoadOptions,
  type Source,
} from '../io/loading.js';
import { checkFunction, optionsOf } from '../protocol/arguments.js';
import { recordOf } from '../protocol/fields.js';
import { formatOf, isLayersModel } from './formats.js';
import type { CustomLayers } from './keras/custom-layers.js';
import type { Model } from './model.js';
import type { SignatureChoice } from './signatures.js';
import { buildModel } from './tensorflow/load/build-model.js';
import { readGraphDef } from './tensorflow/load/graph-def.js';
import { readSavedModel } from './tensorflow/load/saved-model.js';
import { readWebModel } from './tensorflow/load/web-model.js';

export interface LoadModelOptions extends LoadOptions {
  /** The signature to load. The default is `'serving_default'`, or else the only one. */
  readonly signature?: string;
  /** Some of the signature's outputs, or values or layers inside the model. What they do not need is not loaded. */
  readonly outputs?: readonly string[];
  /** The code of a Keras model's `Lambda` and custom layers. */
  readonly layers?: CustomLayers;
}

/** But for the settings and tokenizers that lie beside weights. */
const ANY_JSON = /^(?!.*(config|metadata|token|vocab|index)).*\.json$/i;

const MODEL_FILES: FileSearch = {
  what: 'model',
  usualNames: ['saved_model.pb', 'model.json', 'model.onnx', 'onnx/model.onnx'],
  patterns: [/\.pb$/i, /\.(onnx|keras)$/i, /model.*\.json$/i, /\.(pbtxt|h5|tflite)$/i, ANY_JSON],
};

/** The readers of ONNX and Keras are fetched only for such a file. */
async function open(
  file: InputFile,
  loading: Loading,
  choice: SignatureChoice,
  layers: CustomLayers,
  device: Device | undefined,
): Promise<Model> {
  const format = formatOf(file);
  if (format === 'ONNX')
    return (await import('./onnx/load/build-model.js')).loadOnnx(file, choice, loading, device);
  if (format === 'zip') {
    const [{ readArchive }, { loadKeras }] = await Promise.all([
      import('./keras/archive.js'),
      import('./keras/build-model.js'),
    ]);
    return loadKeras(await readArchive(file, loading), choice, layers, device);
  }
  if (format !== 'model.json')
    return buildModel(
      await (format === 'SavedModel' ? readSavedModel : readGraphDef)(file, loading),
      choice,
      loading,
      device,
    );
  const json = (await file.json()) as Record<string, unknown>;
  if (!isLayersModel(json)) return buildModel(readWebModel(file, json, loading), choice, loading, device);
  const [{ readLayersModel }, { loadKeras }] = await Promise.all([
    import('./keras/web-file.js'),
    import('./keras/build-model.js'),
  ]);
  return loadKeras(readLayersModel(file, json, loading), choice, layers, device);
}

/** Opens an ONNX model, a `.keras` file, a TensorFlow.js model, a SavedModel or a frozen GraphDef. The content tells which it is. */
export async function loadModel(source: Source, options?: LoadModelOptions | null): Promise<Model> {
  const { device } = placement;
  const {
    signature,
    outputs,
    layers = {},
    ...rest
  } = await checkingAsync('loadModel', async () => {
    const given = optionsOf(options, [...LOAD_OPTIONS, 'signature', 'outputs', 'layers']);
    Object.values(recordOf('layers', given.layers ?? {})).forEach(checkFunction);
    return given;
  });
  let model: Model | undefined;
  try {
    return await load('loadModel', source, rest, MODEL_FILES, async (file, loading) => {
      model = await open(file, loading, { signature, outputs }, layers, device);
      loading.finish();
      return model;
    });
  } catch (error) {
    model?.dispose();
    throw error;
  }
}
