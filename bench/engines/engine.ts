// What the harness needs from an engine.

import type { DeviceOptions } from 'gradwire';
import type { HostArray } from '../workloads/data.js';
import type { RowName } from '../workloads/rows.js';

export type Outputs = ArrayLike<number>[];

/** A workload whose inputs are uploaded. */
export interface Trial {
  /** Does the work once, and reads the whole of every output, so that a lazy engine can skip nothing. */
  step(): Promise<Outputs>;
  /** Puts outputs in the layout of the inputs, for an engine that has its own. It is not timed. */
  relayout?(outputs: Outputs): Outputs;
  dispose(): void;
}

export type Workload = (inputs: HostArray[]) => Trial;

export interface Engine {
  /** Starts on WebGPU, and gives the adapter's name. It may be called again. */
  start(options: DeviceOptions): Promise<string>;
  readonly workloads: Readonly<Record<RowName, Workload>>;
  dispatches?(): Promise<number>;
}

/** The name that Gradwire gives an adapter, so that a peer's can be compared with it. */
export function adapterName({ adapterInfo }: GPUDevice): string {
  const { description, vendor, architecture } = adapterInfo;
  return description || [vendor, architecture].filter(Boolean).join(' ') || 'unnamed adapter';
}
