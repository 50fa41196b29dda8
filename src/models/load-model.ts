import { checkingAsync } from '../core/naming-errors.js';
import { placement } from '../core/placement.js';
import { load, LOAD_OPTIONS, type FileSearch, type LoadOptions, type Source } from '../io/loading.js';
import { optionsOf } from '../protocol/arguments.js';
import { formatOf } from './formats.js';
import type { Model } from './model.js';
import { buildModel } from './tensorflow/load/build-model.js';
import { readGraphDef } from './tensorflow/load/graph-def.js';
import { readSavedModel } from './tensorflow/load/saved-model.js';
import { readWebModel } from './tensorflow/load/web-model.js';

export interface LoadModelOptions extends LoadOptions {
  /** The signature to load. The default is `'serving_default'`, or else the only one. */
  readonly signature?: string;
  /** Some of the signature's outputs, or nodes of a frozen graph. What they do not need is not loaded. */
  readonly outputs?: readonly string[];
}

const MODEL_FILES: FileSearch = {
  what: 'model',
  usualNames: ['saved_model.pb', 'model.json', 'model.onnx'],
  patterns: [/\.pb$/i, /\.(onnx|keras)$/i, /model.*\.json$/i, /\.(pbtxt|h5|tflite)$/i],
};

const READERS = { SavedModel: readSavedModel, GraphDef: readGraphDef, 'model.json': readWebModel };

/** Opens a TensorFlow SavedModel, a frozen GraphDef or a TensorFlow.js graph model. The content tells which it is. */
export async function loadModel(source: Source, options?: LoadModelOptions | null): Promise<Model> {
  const { device } = placement;
  const { signature, outputs, ...rest } = await checkingAsync('loadModel', async () =>
    optionsOf(options, [...LOAD_OPTIONS, 'signature', 'outputs']),
  );
  let model: Model | undefined;
  try {
    return await load('loadModel', source, rest, MODEL_FILES, async (file, loading) => {
      const [format, choice] = [formatOf(file), { signature, outputs }];
      if (format === 'ONNX') {
        const { loadOnnx } = await import('./onnx/load/build-model.js');
        model = await loadOnnx(file, choice, loading, device);
      } else model = await buildModel(await READERS[format](file, loading), choice, loading, device);
      loading.finish();
      return model;
    });
  } catch (error) {
    model?.dispose();
    throw error;
  }
}
