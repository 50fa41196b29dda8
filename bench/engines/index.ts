// Loads an engine. A peer is loaded only if it is asked for.

import type { EngineName, RowName } from '../workloads/rows.js';
import { withCores } from './cores.js';
import type { Engine, Setup, Workload } from './engine.js';

export type AnyEngine = Engine<never> & { readonly workloads: Partial<Record<RowName, Workload>> };

export const ENGINES: Record<EngineName, (setup: Setup) => Promise<{ engine: AnyEngine }>> = {
  gradwire: () => import('./gradwire.js'),
  tfjs: () => import('./tfjs.js'),
  // It has no option for its threads, and sizes its pool as it loads.
  jax: ({ threads }) => withCores(threads, () => import('./jax.js')),
  onnx: () => import('./onnx.js'),
};
