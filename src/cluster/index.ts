// The public API of `gradwire/cluster`.

// The declarations name these. They merge with the DOM's own, and stand in for them in a project without it.
declare global {
  /* eslint-disable @typescript-eslint/no-empty-object-type */
  interface AbortSignal {}
  interface URL {}
}

export { connectRemote, type Remote, type RemoteOptions } from './remote/connect.js';
export { parallelDevice, type ParallelDevice, type ParallelOptions } from './parallel.js';
export { dataParallel } from './data-parallel.js';
export { connectCluster, type Cluster, type ClusterOptions } from './tensorflow/api.js';
export {
  joinGroup,
  type BarrierOptions,
  type Group,
  type GroupOptions,
  type WaitOptions,
} from './groups/group.js';
