export { loadModel, type LoadModelOptions } from './load.js';
export type { Model, ModelRunOptions } from './model.js';
