// What the worker tells `gradwire/debug` of itself.

import type { DeviceName } from './devices.js';
import type { DeviceStats } from './program.js';

export interface Figures extends DeviceStats {
  readonly device: DeviceName;
  /** How many entries each table holds. */
  readonly caches: { values: number; routines: number; pipelines?: number; bindGroups?: number };
}

/** Where a tensor's elements lie in its buffer. Strides and offset count elements. */
export interface StoredLayout {
  readonly strides: readonly number[];
  readonly offset: number;
  /** The size of the buffer, which a view shares with its source. */
  readonly bufferBytes: number;
}

/** One run of a kernel. */
export interface KernelTiming {
  /** The op that it belongs to. A fused kernel goes by the op that it was computed for. */
  readonly op: string;
  /** A primitive such as `MatMul` or `Sum`, or `map` or `place` for fused elementwise work. */
  readonly kernel: string;
  readonly device: DeviceName;
  /** Milliseconds since 1970. */
  readonly start: number;
  readonly milliseconds: number;
  /** Whether the GPU's own timestamps measured it. The worker's clock also counts the wait for a GPU's answer. */
  readonly byTimestamps: boolean;
  /** The sizes of the buffers that it was given. */
  readonly bytesRead: number;
  readonly bytesWritten: number;
}
