// The storages, weights and checkpoints of `gradwire/io`. Its entry, hosts/io.ts, adds the models.

// The declarations name these. They merge with the DOM's own, and stand in for them in a project without it.
declare global {
  /* eslint-disable @typescript-eslint/no-empty-object-type */
  interface AbortSignal {}
  interface Blob {}
  interface DataTransfer {}
  interface FileList {}
  interface FileSystemHandle {}
  interface Headers {}
  interface URL {}
}

export type { LoadOptions, Source } from './loading.js';
export type { SaveOptions } from './saving.js';

export {
  loadWeights,
  openWeights,
  type LoadWeightsOptions,
  type WeightInfo,
  type WeightsReader,
} from './weights/load.js';
export {
  saveWeights,
  serializeWeights,
  type SaveWeightsOptions,
  type WeightsFormat,
} from './weights/save.js';
export type { NamedTensors } from './weights/snapshot.js';

export { restoreCheckpoint } from './training/restore.js';
export { saveCheckpoint, type TrainingPosition } from './training/save.js';
export type { TrainingState } from './training/state.js';

export type { FileInfo, OpenOptions, StorageBackend, StoredFile } from './storage/backend.js';
export * as files from './files.js';
export { registerStorage } from './schemes.js';
