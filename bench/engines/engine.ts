// What the harness needs from an engine.

import type { DeviceOptions } from 'gradwire';
import type { HostArray } from '../workloads/data.js';
import type { Device, RowName } from '../workloads/rows.js';

export type Outputs = ArrayLike<number>[];

/** A workload whose inputs are uploaded. */
export interface Trial {
  /** Does the work once, and reads the whole of every output, so that a lazy engine can skip nothing. */
  step(): Promise<Outputs>;
  /** The same step on the caller's thread, for an engine whose pool can cost more than it gains. */
  blockingStep?(): Promise<Outputs>;
  /** Puts outputs in the layout of the inputs, for an engine that has its own. It is not timed. */
  relayout?(outputs: Outputs): Outputs;
  dispose(): void;
}

export type Workload = (inputs: HostArray[]) => Trial;

export type Setup = DeviceOptions & { readonly device: Device };

/** What an engine says that it runs on: an adapter on WebGPU, a number of threads on the CPU. */
export interface Placement {
  readonly adapter?: string;
  readonly threads?: number;
}

export interface Engine<Rows extends RowName = RowName> {
  /** It may be called again, with the same setup. */
  start(setup: Setup): Promise<Placement>;
  readonly workloads: Readonly<Record<Rows, Workload>>;
  dispatches?(): Promise<number>;
  /** Whether a step failed only because the engine cannot do that work on this device. */
  lacksKernel?(error: unknown): boolean;
}

/** It has the name that Gradwire gives an adapter, so that a peer's can be compared with it. */
export function placementOf({ adapterInfo }: GPUDevice): Placement {
  const { description, vendor, architecture } = adapterInfo;
  return { adapter: description || [vendor, architecture].filter(Boolean).join(' ') || 'unnamed adapter' };
}

export const forRows = <Name extends RowName>(
  rows: readonly Name[],
  workload: Workload,
): Record<Name, Workload> => Object.fromEntries(rows.map((row) => [row, workload])) as Record<Name, Workload>;

/** Eigenvectors and singular vectors are read, but each engine has its own signs, so only the values are compared. */
export const comparingOnly =
  (output: number, workload: Workload): Workload =>
  (inputs) => ({ ...workload(inputs), relayout: (outputs) => [outputs[output]] });
