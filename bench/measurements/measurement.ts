// The measurements of Gradwire alone, as both the harness and the suite know them.

import type { DeviceOptions } from 'gradwire';
import type { Placement } from '../engines/engine.js';
import type { Device } from '../workloads/rows.js';

export const MEASUREMENT_NAMES = [
  'op-cost',
  'longest-task',
  'read-back',
  'ceilings',
  'scaling',
  'two-threads',
  'jit-page',
  'jit-time',
  'jit-memory',
  'jit-tracing',
  'fit',
  'guard',
  'decoding-shaders',
  'training-memory',
  'attention-memory',
  'recompute-memory',
  'odd-matmul',
  'odd-columns',
  'odd-softmax',
  'odd-cross-entropy',
  'odd-layer-norm',
  'odd-sum',
  'halves',
  'debugging',
  'weights-file',
  'remote',
  'soak',
] as const;

export type MeasurementName = (typeof MEASUREMENT_NAMES)[number];

/** The others need new processes, so the harness runs them. */
export type InOneHost = Exclude<MeasurementName, 'weights-file' | 'remote'>;

export const appliesTo = (name: MeasurementName, device: Device): boolean =>
  !(device === 'cpu' ? ['decoding-shaders', 'ceilings'] : ['two-threads']).includes(name);

export interface Finding {
  readonly title: string;
  readonly value: number;
  readonly unit: 'µs' | 'ms' | 'KiB' | 'MB' | 'GB/s' | 'GFLOP/s' | '%' | 'x' | '';
  /** The figures behind a ratio. */
  readonly detail?: string;
  readonly atMost?: number;
  readonly atLeast?: number;
}

export interface Setting {
  readonly samples: number;
  /** Starts a new engine, whose peak memory and pipeline cache start from nothing. */
  readonly restart: (changes?: DeviceOptions) => Promise<Placement>;
}

export interface Servers {
  readonly url: string;
  readonly token: string;
  readonly bareUrl: string;
}

export type Measurement = (setting: Setting) => Promise<Finding[]>;
