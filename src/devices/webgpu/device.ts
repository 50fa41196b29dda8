// The WebGPU device: ties the kernels to the pool, the pipeline cache and the queue.

import type { WebGpuInfo } from '../../protocol/devices.js';
import type { DeviceArray } from '../../protocol/dtype.js';
import type { Figures } from '../../protocol/monitoring.js';
import type { PictureSize } from '../../protocol/picture.js';
import type { DeviceStats } from '../../protocol/program.js';
import { errorOf, messageOf, type Status } from '../../protocol/status.js';
import { describerOf } from '../checks.js';
import { wordsOf } from '../constants.js';
import type { Check, Device, Queued } from '../device.js';
import type { Kernel, Storage } from '../kernel.js';
import { KernelCache } from '../kernel-cache.js';
import { BufferPool, pastLimit, type PooledBuffer } from './buffer-pool.js';
import { CommandQueue, MAX_SUBMITS_IN_FLIGHT, type Prepared } from './command-queue.js';
import { lower } from './kernels/index.js';
import { tuningFor, type Lowered, type Tuning } from './kernels/tuning.js';
import { painterOf, type Painter } from './painter.js';
import { PipelineCache } from './pipeline-cache.js';
import { ceilDiv, MAX_GUARDS, STATUS_WORDS, type Dispatch } from './shader.js';
import type { ShaderLibrary } from './shader-library.js';
import { SplitBuffer } from './split-buffer.js';
import { StatusBuffer, type SlotCheck } from './status-buffer.js';
import type { SubgroupMatrices } from './subgroup-matrices.js';
import { GpuTask } from './task.js';

const MIB = 2 ** 20;

/** Past this many, a fused kernel's layouts would not fit in its params. */
const MAX_STORAGES = 16;

const WRITE_STEP_BYTES = 2 ** 21;

const inWholeWords = (bytes: number): number => 4 * ceilDiv(bytes, 4);

/** Each buffer of a memory, with the bytes that go into it. */
function sharesOf(memory: PooledBuffer, data: DeviceArray): [PooledBuffer, Uint8Array<ArrayBuffer>][] {
  const bytes = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return memory instanceof SplitBuffer ? memory.shares(bytes) : [[memory, bytes]];
}

export class WebGpuDevice implements Device<PooledBuffer> {
  readonly maxStorages: number;
  readonly maxGuards = MAX_GUARDS;
  readonly hasQueue = true;
  readonly bytesPerSubmit: number;
  readonly lost: Promise<Status>;

  #announceLoss!: (status: Status) => void;
  #loss?: Status;
  #dispatches = 0;
  #painter?: Painter;
  #stopwatch?: [GPUQuerySet, GPUBuffer];
  readonly #tuning: Tuning;
  protected readonly pool: BufferPool;
  readonly #library: ShaderLibrary;
  readonly #pipelines: PipelineCache;
  readonly #lowered = new KernelCache<
    Omit<Lowered, 'dispatches'> & { dispatches: Prepared[]; failure?: Status }
  >();
  readonly #queue: CommandQueue;
  readonly #status: StatusBuffer;

  constructor(
    protected readonly device: GPUDevice,
    readonly info: WebGpuInfo,
    budget: number,
    library: ShaderLibrary,
    matrices?: SubgroupMatrices,
  ) {
    this.#library = library;
    this.maxStorages = Math.min(device.limits.maxStorageBuffersPerShaderStage, MAX_STORAGES);
    this.bytesPerSubmit = Math.min(256 * MIB, budget / 8);
    this.#tuning = tuningFor(info, device, budget, matrices);
    this.lost = new Promise((resolve) => (this.#announceLoss = resolve));
    void device.lost.then(({ message }) =>
      this.#end({ code: 'UNAVAILABLE', message: `the GPU was lost: ${message}` }),
    );

    // The largest buffer is the only hint that WebGPU gives of how much memory there is.
    const maxIdleBytes = Math.min(Math.max(info.maxTensorBytes / 4, 128 * MIB), 1024 * MIB);
    const limits = { maxBufferBytes: info.maxTensorBytes, maxIdleBytes, budget };
    this.pool = new BufferPool(device, limits, () => this.#queue.forgetBindGroups());
    this.#pipelines = new PipelineCache(device, library);
    this.#queue = new CommandQueue(device, (message) => this.#end({ code: 'INTERNAL', message }));
    this.#status = new StatusBuffer(device, this.#queue, (staging, bytes) => this.#download(staging, bytes));
  }

  prepare(kernel: Kernel, guarded: boolean): GpuTask {
    const [{ dispatches, scratch = [], work, failure }, own] = this.#lowered.get(kernel, guarded, () => {
      const lowered = lower(kernel, this.#tuning, guarded);
      const withPipeline = ({ code, ...rest }: Dispatch): Prepared => ({
        ...rest,
        pipeline: this.#pipelines.get(code, rest.access),
      });
      return {
        ...lowered,
        dispatches: lowered.dispatches.map(withPipeline),
        failure: this.#tooLargeIn(lowered),
      };
    });
    const prepared = dispatches.map(
      ({ words, constants, bindings, parts, access, workgroups, pipeline }) => ({
        words: words.slice(),
        constants,
        bindings: bindings.map((storage) => storage && own(storage)),
        parts,
        access,
        workgroups,
        pipeline,
      }),
    );
    for (const { words, constants } of prepared) {
      for (const [term, at] of constants ?? [])
        wordsOf(term.dtype, own(term).value).forEach((word, i) => (words[at + i] = word));
    }
    return new GpuTask(prepared, scratch.map(own), work, this.info.software, describerOf(kernel), failure);
  }

  allocate(bytes: number, previous?: PooledBuffer): PooledBuffer {
    if (previous && this.pool.takeBack(previous)) return previous;
    return this.pool.acquire(
      bytes,
      GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
    );
  }

  allocateInParts(bytes: number): PooledBuffer | undefined {
    const limit = this.info.maxTensorBytes;
    return bytes > limit ? new SplitBuffer(bytes, limit, (each) => this.allocate(each)) : undefined;
  }

  release(memory: PooledBuffer, isSettled: boolean): void {
    if (memory instanceof SplitBuffer) for (const part of memory.parts) this.release(part, isSettled);
    else this.pool.release(memory, isSettled);
  }

  async ready(tasks: readonly GpuTask[]): Promise<void> {
    for (const { dispatches } of tasks) {
      for (const { pipeline } of dispatches) {
        pipeline.retry?.();
        if (pipeline.compiling) await pipeline.compiling;
      }
    }
    await this.pool.verified();
    await this.#queue.drainTo(MAX_SUBMITS_IN_FLIGHT - 1);
    this.#throwIfLost();
  }

  write(memory: PooledBuffer, data: DeviceArray): void {
    for (const [{ buffer }, bytes] of sharesOf(memory, data)) this.#queue.write(buffer!, 0, bytes);
  }

  async writeInSteps(memory: PooledBuffer, data: DeviceArray): Promise<void> {
    for (const [{ buffer }, bytes] of sharesOf(memory, data)) {
      for (let at = 0; at < bytes.length; at += WRITE_STEP_BYTES) {
        // With a submit open, the flush waits until the bytes have left their staging memory.
        this.#queue.outsidePass();
        this.#queue.write(buffer!, at, bytes.subarray(at, at + WRITE_STEP_BYTES));
        this.flush();
        await this.#queue.drainTo(1);
      }
    }
  }

  copy(from: PooledBuffer, to: PooledBuffer, bytes: number, fromOffset = 0, toOffset = 0): void {
    if (from instanceof SplitBuffer) {
      for (const { part, at, done, length } of from.runs(fromOffset, bytes))
        this.copy(part, to, length, at, toOffset + done);
    } else this.#queue.copy(from.buffer!, to.buffer!, inWholeWords(bytes), fromOffset, toOffset);
  }

  launch(
    task: GpuTask,
    memoryOf: (storage: Storage) => PooledBuffer,
    guards: readonly SlotCheck[],
    piece: number,
  ): Check | undefined {
    let check: SlotCheck | undefined;
    for (const dispatch of task.pieces[piece]) {
      let { words } = dispatch;
      if (dispatch.bindings.includes(null)) {
        if (task.describeFailure) check ??= this.#status.begin(task.describeFailure);
        const filled = words
          .with(STATUS_WORDS.guardCount, guards.length)
          .with(STATUS_WORDS.check, check?.serial ?? 0);
        guards.forEach(({ serial }, at) => (filled[STATUS_WORDS.guards + at] = serial));
        words = filled;
      }
      const buffers = dispatch.bindings.map((storage, i) => {
        const memory = storage ? memoryOf(storage) : this.#status.memory;
        return memory instanceof SplitBuffer ? memory.parts[dispatch.parts[i] ?? 0] : memory;
      });
      this.#queue.dispatch(dispatch, buffers, words);
      this.#dispatches++;
    }
    return check;
  }

  timed(launch: () => void): Promise<number> | undefined {
    return this.device.features.has('timestamp-query') ? this.#timestamped(launch) : undefined;
  }

  async read(memory: PooledBuffer, bytes: number): Promise<Queued<ArrayBuffer>> {
    if (memory instanceof SplitBuffer) return this.#readParts(memory, bytes);
    const staging = this.pool.acquire(bytes, GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST);
    await this.pool.verified();
    this.#throwIfLost();
    if (staging.failure) return { data: Promise.reject(errorOf(staging.failure)) };
    this.copy(memory, staging, bytes);
    const data = this.#queue.afterSubmit(() =>
      this.#download(staging.buffer!, bytes).finally(() => this.pool.release(staging, true)),
    );
    return { data };
  }

  picture({ buffer }: PooledBuffer, size: PictureSize): Queued<ImageBitmap> | undefined {
    const { device } = this;
    // A software adapter's pixels lie in system memory anyway, and Chromium destroys its device if it touches a canvas.
    if (this.info.software || Math.max(size.width, size.height) > device.limits.maxTextureDimension2D)
      return undefined;
    this.#painter ??= painterOf(device, this.#queue, this.#library.texts, () => this.flush());
    const bitmap = this.#painter(buffer!, size);
    const checked = this.#queue.validated.then(() => this.#throwIfLost());
    return { data: checked.then(() => bitmap) };
  }

  flush(): void {
    this.#status.readBack();
    this.#queue.submit();
  }

  submit(): void {
    this.flush();
    this.pool.submitted();
  }

  done(): Promise<unknown> {
    return this.#queue.done();
  }

  async idle(): Promise<void> {
    await this.#queue.drainTo(0);
    this.pool.submitted();
    this.#throwIfLost();
  }

  stats(): DeviceStats {
    const { pool } = this;
    const dispatches = this.#dispatches;
    return {
      deviceBytes: pool.bytes,
      peakDeviceBytes: pool.peakBytes,
      dispatches,
      pipelinesCompiled: this.#pipelines.compiled,
    };
  }

  cacheSizes(): Partial<Figures['caches']> {
    return { pipelines: this.#pipelines.size, bindGroups: this.#queue.bindGroupCount };
  }

  /** Dawn aborts the whole process if its thread ends while a call is pending, so all of them are awaited. */
  async close(): Promise<void> {
    this.#end({ code: 'CANCELLED', message: 'the engine was shut down' });
    await Promise.all([this.#pipelines.settled(), this.pool.verified(), this.#queue.drainTo(0)]);
    await this.destroy();
  }

  protected async destroy(): Promise<void> {
    this.device.destroy();
    await this.device.lost;
  }

  /** Why a kernel cannot run, if it would bind the whole of something that lies in several buffers. */
  #tooLargeIn({ dispatches }: Lowered): Status | undefined {
    const limit = this.info.maxTensorBytes;
    for (const { bindings, parts, access } of dispatches) {
      const whole = bindings.find(
        (each, i) => access[i] === 'r' && each!.bytes > limit && parts[i] === undefined,
      );
      if (whole) return pastLimit(whole.bytes, limit);
    }
    return undefined;
  }

  async #readParts(memory: SplitBuffer, bytes: number): Promise<Queued<ArrayBuffer>> {
    const whole = new Uint8Array(bytes);
    const copies = [];
    for (const { part, done, length } of memory.runs(0, bytes)) {
      const { data } = await this.read(part, length);
      copies.push(data.then((run) => whole.set(new Uint8Array(run), done)));
    }
    return { data: Promise.all(copies).then(() => whole.buffer) };
  }

  async #timestamped(launch: () => void): Promise<number> {
    const [querySet, buffer] = (this.#stopwatch ??= [
      this.device.createQuerySet({ type: 'timestamp', count: 2 }),
      this.device.createBuffer({ size: 16, usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC }),
    ]);
    this.#queue.beginTimedPass(querySet);
    launch();
    this.#queue.outsidePass().resolveQuerySet(querySet, 0, 2, buffer, 0);
    const { data } = await this.read({ buffer } as PooledBuffer, 16);
    this.flush();
    const [start, end] = new BigInt64Array(await data);
    // Timestamps may run backwards.
    return Math.max(0, Number(end - start) / 1e6);
  }

  async #download(staging: GPUBuffer, bytes: number): Promise<ArrayBuffer> {
    const mapping = staging.mapAsync(GPUMapMode.READ, 0, inWholeWords(bytes)).catch((error) => {
      this.#end({ code: 'UNAVAILABLE', message: `the GPU was lost: ${messageOf(error)}` });
    });
    // An invalid submit is dropped whole, and would read back as stale data.
    await Promise.all([mapping, this.#queue.validated]);
    this.#throwIfLost();
    const data = staging.getMappedRange(0, inWholeWords(bytes)).slice(0, bytes);
    staging.unmap();
    return data;
  }

  #end(status: Status): void {
    this.#announceLoss((this.#loss ??= status));
  }

  #throwIfLost(): void {
    if (this.#loss) throw errorOf(this.#loss);
  }
}
