// What crosses the thread boundary. All of it is plain data.

import type { Attrs, Op } from './primitives.js';
import type { Status } from './status.js';

/** One use of a primitive. Values are named by ids that the page hands out and never reuses. */
export interface NodeOf<O extends Op> {
  readonly op: O;
  readonly attrs: Attrs<O>;
  readonly inputs: readonly number[];
  /** The id of the first output. Any others follow it. */
  readonly output: number;
  /** The public op that the user called, for error messages. */
  readonly label: string;
}

export type Node<O extends Op = Op> = { [Each in O]: NodeOf<Each> }[O];

export interface Program {
  readonly nodes: Node[];
  /** Values that the page let go of. Each is freed after its last use in `nodes`. */
  readonly released: number[];
  /** Values that the garbage collector found. When that happens is chance, so these never change a plan. */
  readonly collected: number[];
}

/** Which family of kernels runs: those for software adapters, for real GPUs, or for GPUs with subgroups. */
export type KernelFamily = 'register' | 'workgroup' | 'subgroup';

/** How the device is set up. */
export interface DeviceOptions {
  /** Which adapter to prefer where there are several. The default is `'high-performance'`. */
  readonly powerPreference?: 'low-power' | 'high-performance';
  /** `'default'` holds the device to the limits that every WebGPU adapter has. */
  readonly limits?: 'adapter' | 'default';
  /** Forces a family of kernels. By default the adapter decides. */
  readonly kernels?: KernelFamily;
  /** The most bytes that the device may hold. By default a software adapter gets 4 GiB and a GPU all it has. */
  readonly memoryBudget?: number;
}

/** What the engine runs on. */
export interface EngineInfo {
  readonly device: 'webgpu';
  /** The adapter's own description. Browsers often give only a vendor and an architecture. */
  readonly adapter: string;
  /** Whether the adapter emulates a GPU on the CPU. */
  readonly software: boolean;
  readonly kernels: KernelFamily;
  /** The size of the largest tensor that the device can hold. */
  readonly maxTensorBytes: number;
}

/** The engine's own figures, since it started. */
export interface Stats {
  /** The bytes that the device holds now, its pool of idle buffers included. */
  readonly deviceBytes: number;
  readonly peakDeviceBytes: number;
  readonly dispatches: number;
  readonly pipelinesCompiled: number;
  /** The batches, reads and syncs that the page has sent, apart from those that only the garbage collector caused. */
  readonly messages: number;
}

export type Reply<T> = { readonly value: T } | { readonly failure: Status };

/** The worker's side of the connection. Calls take effect in the order in which they were sent. */
export interface Engine {
  start(options: DeviceOptions): Promise<Reply<EngineInfo>>;
  run(program: Program): Promise<Reply<void>>;
  /** Runs the program, then gives the bytes of one value. */
  read(program: Program, id: number): Promise<Reply<ArrayBuffer>>;
  /** Runs the program, waits for the device, and reports a failure that no read has reported. */
  sync(program: Program): Promise<Reply<void>>;
  stats(): Promise<Reply<Omit<Stats, 'messages'>>>;
  /** Resolves if the device is lost. */
  lost(): Promise<Status>;
  /** Ends the device, and resolves when nothing is in flight. It then sets `done`, for a thread that blocks. */
  close(done?: Int32Array): Promise<void>;
}
