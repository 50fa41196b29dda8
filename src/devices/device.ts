// What the runner needs of a device.

import type { DeviceInfo, DeviceName, DeviceOptions } from '../protocol/devices.js';
import type { DeviceArray } from '../protocol/dtype.js';
import type { Figures } from '../protocol/monitoring.js';
import type { PictureSize } from '../protocol/picture.js';
import type { Loan } from '../protocol/primitives/storage.js';
import type { DeviceStats } from '../protocol/program.js';
import type { Status } from '../protocol/status.js';
import type { Kernel, Storage } from './kernel.js';

/** A device needs room for the checks of a few submits of this length. */
export const MAX_STEPS_PER_SUBMIT = 128;

export const FREEING_ADVICE =
  'Free tensors with tidy or dispose; the garbage collector cannot run inside a loop that never awaits';

/** An allocation or a compilation, whose failure is known only once `Device.ready` has resolved. */
export interface Fallible {
  readonly failure?: Status;
}

export interface Memory extends Fallible {
  /** No kernel may write to it, because it belongs to the user or lies in several buffers. */
  readonly isReadOnly?: boolean;
  /** Set if the allocation failed and was meant to hold this constant. A later program can then try again. */
  unfilled?: number | bigint;
}

/** A read that has been queued. Its data comes after the next submit. */
export interface Queued<T> {
  readonly data: Promise<T>;
}

/** Takes a value off a device in some other form than bytes. */
export type Reader<T> = (device: Device, memory: Memory, bytes: number) => Queued<T> | Promise<Queued<T>>;

/** A kernel for which the device has chosen its variants. */
export interface Task extends Fallible {
  /** Storages that it needs only while it runs. */
  readonly scratch: readonly Storage[];
  /** The kernel's estimated time, as a share of what one submit should hold. */
  readonly cost: number;
  /** Set until it has compiled. */
  readonly compiling?: Promise<unknown>;
  /** A very long one is launched in this many pieces, each in a submit of its own. */
  readonly pieceCount?: number;
}

/** Something that a running kernel verifies, such as that its indices are in range. */
export interface Check {
  /** Resolves with what was wrong, if anything was. */
  readonly outcome: Promise<Status | undefined>;
}

export interface Device<M extends Memory = Memory> {
  readonly info: DeviceInfo;
  /** How many storages one kernel can use. */
  readonly maxStorages: number;
  /** How many checks a guarded launch can test. */
  readonly maxGuards: number;
  /**
   * Memory that is freed within a submit is returned only after it, so one submit should allocate no more than this.
   */
  readonly bytesPerSubmit: number;
  /** Whether launches wait in a queue, so that each read costs a round trip. */
  readonly hasQueue?: boolean;
  readonly lost: Promise<Status>;

  /** Starts to compile what the kernel needs. */
  prepare(kernel: Kernel, guarded: boolean): Task;
  /** Gives `previous` again if that is free, so that its bind groups can be reused. */
  allocate(bytes: number, previous?: M): M;
  /** Gives memory for a matrix that no one buffer can hold, and nothing for any other. Only a product or a gather can read it. */
  allocateInParts?(bytes: number): M | undefined;
  /** Takes a user's buffer as it is, until that is released. */
  borrow?(loan: Loan): M;
  /** Work that is queued later may reuse the memory. If `isSettled`, nothing still to be submitted uses it. */
  release(memory: M, isSettled: boolean): void;
  /** Waits for these tasks to compile, for new allocations, and for room in the queue. */
  ready(tasks: readonly Task[]): Promise<void>;

  /** Takes effect before all work that has not been submitted. */
  write(memory: M, data: DeviceArray): void;
  /** The same with little staging memory, for a device that needs any. It may flush. */
  writeInSteps?(memory: M, data: DeviceArray): Promise<void>;
  /** The offsets are multiples of 4, and so is what it copies: it rounds `bytes` up. */
  copy(from: M, to: M, bytes: number, fromOffset?: number, toOffset?: number): void;
  /** Queues a piece of a task. It writes nothing if any of `guards` fails. */
  launch(
    task: Task,
    memoryOf: (storage: Storage) => M,
    guards: readonly Check[],
    piece: number,
  ): Check | undefined;
  /**
   * Calls `launch` and gives its milliseconds on the device's clock. A device with no clock gives undefined and does
   * not call it.
   */
  timed?(launch: () => void): Promise<number> | undefined;
  /** Says that a program is about to be planned. */
  expectWork?(): void;
  /** Says that the coming launches end in a read of this size. */
  expectRead?(bytes: number): void;
  read(memory: M, bytes: number): Promise<Queued<ArrayBuffer>>;
  /** Makes a bitmap of packed pixels, if it can do so with no readback. */
  picture?(memory: M, size: PictureSize): Queued<ImageBitmap> | undefined;
  /** Sends what is queued, while later launches may still use memory that has been released. */
  flush(): void;
  /** Sends what is queued. Memory that has been released may then be given back to the system. */
  submit(): void;
  /** Waits for what has been sent so far. */
  done(): Promise<unknown>;
  /** Waits until nothing is in flight, and gives back spare memory. */
  idle(): Promise<void>;

  stats(): DeviceStats;
  cacheSizes?(): Partial<Figures['caches']>;
  close(): Promise<void>;
}

export interface Backend {
  /** Says what a device would run on, without making one. It rejects where there can be none. */
  probe(options: DeviceOptions): Promise<{ readonly description: string; readonly isSoftware?: boolean }>;
  open(options: DeviceOptions): Promise<Device>;
}

export type Backends = Readonly<Record<DeviceName, Backend>>;
