// The CPU device. A launch runs to its end at once, so there is no queue and nothing to wait for.

import type { CpuInfo } from '../../protocol/devices.js';
import type { DeviceArray } from '../../protocol/dtype.js';
import type { DeviceStats } from '../../protocol/program.js';
import { GradwireError, statusOf, type Status } from '../../protocol/status.js';
import { describerOf, type Describer } from '../checks.js';
import type { Check, Device, Task } from '../device.js';
import { Storage, type Kernel } from '../kernel.js';
import { HALF_TABLE } from './assembly/codes.js';
import type { Crew, Exports } from './crew.js';
import { Destination } from './destination.js';
import { PAGE_BYTES, type Block, type Heap } from './heap.js';
import { Address, WORD_BYTES, type Job, type Lowered, type Word } from './job.js';
import { lower } from './kernels/index.js';

/** Where a job's structs are written. The kernels' own constants lie below. */
const PARAMS = { start: PAGE_BYTES, end: HALF_TABLE };

/** Handing a slice to another thread is worth it from this many nanoseconds of work. */
const SHORTEST_SLICE_NS = 20_000;

/** With several slices each, threads that are slowed by other work do fewer. */
const SLICES_PER_THREAD = 8;

/** An abort is noticed between runs of kernels that take one thread about this long. */
const SEGMENT_NS = 3e7;

export interface Machine {
  readonly memory: WebAssembly.Memory;
  readonly exports: Exports;
  readonly heap: Heap;
  readonly budget: number;
  readonly crew?: Crew;
  /** Adds the kernels of assembly/science/ to `exports`. */
  loadScience(): Promise<void>;
  stop(): void;
}

type CpuTask = Task & Lowered & { readonly describeFailure?: Describer };

const NO_WGSL: Status = {
  code: 'UNIMPLEMENTED',
  message: "the CPU device cannot run WGSL. Give defineOp a fallback, or use the device 'webgpu'",
};

export class CpuDevice implements Device<Block> {
  readonly maxStorages = 24;
  readonly maxGuards = Infinity;
  readonly bytesPerSubmit: number;
  readonly lost = new Promise<Status>(() => {});

  #isClosed = false;
  /** Why the last attempt to load the science kernels failed. */
  #unloaded?: Status;
  #dispatches = 0;
  #params = new Int32Array(0);
  #paramsEnd = 0;
  #destination?: Destination;
  readonly #machine: Machine;

  constructor(
    readonly info: CpuInfo,
    machine: Machine,
  ) {
    this.#machine = machine;
    this.bytesPerSubmit = machine.budget / 8;
  }

  prepare(kernel: Kernel): CpuTask {
    const lowered = lower(kernel, this.info.threads);
    if (!lowered) return { jobs: [], scratch: [], cost: 0, failure: NO_WGSL };
    const { jobs, scratch = [] } = lowered;
    const cost = jobs.reduce((total, { work }) => total + work, 0) / SEGMENT_NS;
    const task = { jobs, scratch, cost, describeFailure: describerOf(kernel) };
    return this.#lacksKernels(task)
      ? Object.defineProperty(task, 'failure', { get: () => this.#unloaded })
      : task;
  }

  allocate(bytes: number): Block {
    return this.#machine.heap.allocate(bytes);
  }

  release(block: Block): void {
    this.#machine.heap.release(block);
  }

  async ready(tasks: readonly Task[]): Promise<void> {
    if (!this.#machine.exports.factor && (tasks as CpuTask[]).some((task) => this.#lacksKernels(task)))
      this.#unloaded = await this.#machine.loadScience().then(() => undefined, statusOf);
    if (this.#isClosed) throw new GradwireError('CANCELLED', 'the engine was shut down');
  }

  write({ address }: Block, data: DeviceArray): void {
    const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    new Uint8Array(this.#machine.memory.buffer, address, bytes.length).set(bytes);
  }

  copy(from: Block, to: Block, bytes: number, fromOffset = 0, toOffset = 0): void {
    this.#run({ kernel: 'copyArray', units: Math.ceil(bytes / WORD_BYTES), work: bytes / 16, args: [] }, [
      to.address + toOffset,
      from.address + fromOffset,
    ]);
  }

  /** On the CPU a check finishes at once, and only a failed one is passed on. So any guard stops the launch. */
  launch(task: CpuTask, memoryOf: (storage: Storage) => Block, guards: readonly Check[]): Check | undefined {
    if (guards.length > 0) return undefined;
    // Growth detaches a memory that is not shared from its old views.
    if (this.#params.length === 0)
      this.#params = new Int32Array(this.#machine.memory.buffer, 0, PARAMS.end / WORD_BYTES);
    for (const job of task.jobs) {
      this.#paramsEnd = PARAMS.start / WORD_BYTES;
      this.#run(
        job,
        job.args.map((word) => this.#place(word, memoryOf)),
      );
    }
    this.#dispatches++;
    const badValue = task.describeFailure ? this.#machine.exports.takeFailure() : NaN;
    if (Number.isNaN(badValue)) return undefined;
    return {
      outcome: Promise.resolve({ code: 'INVALID_ARGUMENT', message: task.describeFailure!(badValue) }),
    };
  }

  expectWork(): void {
    this.#machine.crew?.rouse();
  }

  expectRead(bytes: number): void {
    this.#destination = new Destination(bytes);
  }

  async read({ address }: Block, bytes: number): Promise<{ data: Promise<ArrayBuffer> }> {
    const destination = this.#destination?.bytes === bytes ? this.#destination : new Destination(bytes);
    if (destination === this.#destination) this.#destination = undefined;
    try {
      const array = destination.take();
      array.set(new Uint8Array(this.#machine.memory.buffer, address, bytes));
      return { data: Promise.resolve(array.buffer) };
    } catch {
      const message = `the system has no room for a copy of ${bytes} bytes`;
      return { data: Promise.reject(new GradwireError('RESOURCE_EXHAUSTED', message)) };
    }
  }

  flush(): void {}

  submit(): void {}

  async done(): Promise<void> {}

  async idle(): Promise<void> {}

  stats(): DeviceStats {
    const { bytes, peakBytes } = this.#machine.heap;
    return {
      deviceBytes: bytes,
      peakDeviceBytes: peakBytes,
      dispatches: this.#dispatches,
      pipelinesCompiled: 0,
    };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#machine.stop();
  }

  #lacksKernels({ jobs }: Lowered): boolean {
    return jobs.some(({ kernel }) => !this.#machine.exports[kernel]);
  }

  /** The number that a word is passed as. */
  #place(word: Word, memoryOf: (storage: Storage) => Block): number {
    if (typeof word !== 'object') return Number(word);
    if (word instanceof Storage) return memoryOf(word).address;
    if (word instanceof Address) return memoryOf(word.storage).address + word.byteOffset;
    const start = this.#paramsEnd;
    this.#paramsEnd += word.length;
    for (let i = 0; i < word.length; i++) this.#params[start + i] = this.#place(word[i], memoryOf);
    return start * WORD_BYTES;
  }

  #run({ kernel, units, work }: Job, args: number[]): void {
    const { crew, exports } = this.#machine;
    const slices = Math.min(
      units,
      Math.floor(work / SHORTEST_SLICE_NS),
      this.info.threads * SLICES_PER_THREAD,
    );
    exports.countJob();
    if (crew && slices > 1) crew.lead(kernel, units, slices, args, this.#destination?.touchSome);
    else exports[kernel](0, units, ...args);
  }
}
