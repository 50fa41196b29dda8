// Encodes dispatches and copies, submits them, and keeps few submits in flight.

import type { PooledBuffer } from './buffer-pool.js';
import type { Pipeline } from './pipeline-cache.js';
import { MAX_PARAMS_BYTES, type Dispatch } from './shader.js';

/** Enough to keep the GPU busy while the next is encoded. With many more, the page stutters and iOS crashes. */
export const MAX_SUBMITS_IN_FLIGHT = 3;

const PARAMS_RING_BYTES = 2 ** 17;
const PARAMS_ALIGNMENT = 256;
const MAX_BIND_GROUPS = 4096;

/** Unless something is submitted, Firefox notices finished work only every 100 ms, and Chromium half a millisecond later. */
const NUDGE_INTERVAL_MS = 1;
const needsNudging = typeof navigator !== 'undefined' && /Firefox|Chrome/.test(navigator.userAgent);

/** A dispatch without its WGSL source, of which a long plan would otherwise keep a thousand copies. */
export interface Prepared extends Omit<Dispatch, 'code'> {
  readonly pipeline: Pipeline;
}

export class CommandQueue {
  #encoder?: GPUCommandEncoder;
  #pass?: GPUComputePassEncoder;
  readonly #params = new Int32Array(PARAMS_RING_BYTES / 4);
  readonly #paramsBuffer: GPUBuffer;
  #paramsBytes = 0;
  readonly #bindGroups = new Map<string, GPUBindGroup>();
  readonly #inFlight = new Set<Promise<void>>();
  #followUps: (() => Promise<void>)[] = [];
  #nudger?: ReturnType<typeof setInterval>;

  /** Resolves when all that was submitted so far has passed validation, or `onInvalid` has been called. */
  validated: Promise<void> = Promise.resolve();
  readonly #device: GPUDevice;
  readonly #onInvalid: (message: string) => void;

  constructor(device: GPUDevice, onInvalid: (message: string) => void) {
    this.#device = device;
    this.#onInvalid = onInvalid;
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.#paramsBuffer = device.createBuffer({ size: PARAMS_RING_BYTES, usage });
  }

  dispatch(
    { access, workgroups, pipeline }: Prepared,
    buffers: PooledBuffer[],
    words: readonly number[],
  ): void {
    if (this.#paramsBytes + MAX_PARAMS_BYTES > PARAMS_RING_BYTES) this.#send();
    const pass = (this.#pass ??= this.#open().beginComputePass());
    pass.setPipeline(pipeline.pipeline!);
    pass.setBindGroup(0, this.#bindGroup(access, pipeline, buffers), [this.#paramsBytes]);
    pass.dispatchWorkgroups(workgroups);
    this.#params.set(words, this.#paramsBytes / 4);
    this.#paramsBytes += Math.ceil((words.length * 4) / PARAMS_ALIGNMENT) * PARAMS_ALIGNMENT;
  }

  /** Has the coming dispatches write when they begin and end. */
  beginTimedPass(querySet: GPUQuerySet): void {
    const timestampWrites = { querySet, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 };
    this.#pass = this.outsidePass().beginComputePass({ timestampWrites });
  }

  copy(from: GPUBuffer, to: GPUBuffer, bytes: number, fromOffset = 0, toOffset = 0): void {
    this.outsidePass().copyBufferToBuffer(from, fromOffset, to, toOffset, bytes);
  }

  /** The open encoder, for work that is no dispatch. */
  outsidePass(): GPUCommandEncoder {
    this.#pass?.end();
    this.#pass = undefined;
    return this.#open();
  }

  /** WebGPU writes whole words, so the last one is filled up with zeros. */
  write(to: GPUBuffer, offset: number, bytes: Uint8Array<ArrayBuffer>): void {
    const whole = bytes.length - (bytes.length % 4);
    this.#device.queue.writeBuffer(to, offset, bytes.buffer, bytes.byteOffset, whole);
    if (whole < bytes.length)
      this.#device.queue.writeBuffer(
        to,
        offset + whole,
        Uint8Array.of(...bytes.subarray(whole), 0, 0, 0),
        0,
        4,
      );
  }

  /** Starts `followUp` after the next submit, which counts as in flight until that is done. */
  afterSubmit<T>(followUp: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => this.#followUps.push(() => followUp().then(resolve, reject)));
  }

  submit(): void {
    if (!this.#encoder) return;
    this.#send();
    const waits = this.#followUps.splice(0).map((followUp) => followUp());
    if (waits.length === 0) waits.push(this.#device.queue.onSubmittedWorkDone());
    const done = Promise.allSettled([...waits, this.validated]).then(() => {
      this.#inFlight.delete(done);
      if (this.#inFlight.size === 0) this.#nudger = void clearInterval(this.#nudger);
    });
    this.#inFlight.add(done);
    if (needsNudging) this.#nudger ??= setInterval(() => this.#device.queue.submit([]), NUDGE_INTERVAL_MS);
  }

  async drainTo(submits: number): Promise<void> {
    while (this.#inFlight.size > submits) await this.#inFlight.values().next().value;
  }

  done(): Promise<unknown> {
    return Promise.all(this.#inFlight);
  }

  get bindGroupCount(): number {
    return this.#bindGroups.size;
  }

  forgetBindGroups(): void {
    this.#bindGroups.clear();
  }

  #open(): GPUCommandEncoder {
    return (this.#encoder ??= this.#device.createCommandEncoder());
  }

  #send(): void {
    // Whatever was wrong in the encoding surfaces here. A scope that spanned an await would catch a renderer's errors too.
    this.#device.pushErrorScope('validation');
    // The write lands after every earlier submit and before this one, so one buffer serves them all.
    if (this.#paramsBytes > 0)
      this.#device.queue.writeBuffer(this.#paramsBuffer, 0, this.#params.buffer, 0, this.#paramsBytes);
    this.#device.queue.submit([this.outsidePass().finish()]);
    this.#encoder = undefined;
    this.#paramsBytes = 0;
    const scope = this.#device.popErrorScope().catch(() => null);
    this.validated = Promise.all([scope, this.validated]).then(([error]) => {
      if (error) this.#onInvalid(error.message);
    });
  }

  #bindGroup(access: string, { layout }: Pipeline, buffers: PooledBuffer[]): GPUBindGroup {
    const key = access + buffers.map(({ id }) => id).join();
    const known = this.#bindGroups.get(key);
    if (known) return known;
    if (this.#bindGroups.size >= MAX_BIND_GROUPS) this.forgetBindGroups();
    const resources = [
      { buffer: this.#paramsBuffer, size: MAX_PARAMS_BYTES },
      ...buffers.map(({ buffer }) => ({ buffer: buffer! })),
    ];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const group = this.#device.createBindGroup({ layout, entries });
    this.#bindGroups.set(key, group);
    return group;
  }
}
