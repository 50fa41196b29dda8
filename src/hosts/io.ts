// The entry of `gradwire/io`.

export * from '../io/index.js';

export type { CustomLayer, CustomLayers, StoredLayer } from '../models/keras/custom-layers.js';
export { loadModel, type LoadModelOptions } from '../models/load-model.js';
export type { Model, ModelInputs, ModelRunAsyncOptions, ModelRunOptions } from '../models/model.js';
export { saveModel } from '../models/tensorflow/export/save-model.js';
