// The WebGPU device on a GPUDevice that belongs to the user, whose buffers it can borrow.

import type { PackLoader } from '../../protocol/packs.js';
import type { Loan } from '../../protocol/primitives/storage.js';
import type { Backend, Task } from '../device.js';
import type { PooledBuffer } from './buffer-pool.js';
import { WebGpuDevice } from './device.js';
import { describeAdapter, kernelsFor, settingsOf } from './open.js';
import { ShaderLibrary } from './shader-library.js';

export interface BufferLoan extends Loan {
  readonly buffer: GPUBuffer;
  /** How far kernels read. A shorter buffer is copied. */
  readonly bytes: number;
}

interface Borrowed extends PooledBuffer {
  readonly isReadOnly: true;
  readonly giveBack: () => void;
}

const isBorrowed = (memory: PooledBuffer): memory is Borrowed => 'giveBack' in memory;

class SharedDevice extends WebGpuDevice {
  readonly #inUse = new Set<PooledBuffer>();
  readonly #checks = new Set<Promise<unknown>>();
  #returning: Borrowed[] = [];
  /** A buffer keeps its id from loan to loan, and so its bind groups. The pool's ids count up. */
  readonly #ids = new WeakMap<GPUBuffer, number>();
  #lastId = -1;

  override allocate(bytes: number, previous?: PooledBuffer): PooledBuffer {
    const memory = super.allocate(bytes, previous);
    this.#inUse.add(memory);
    return memory;
  }

  borrow(loan: BufferLoan): Borrowed {
    const { device } = this;
    const isWhole = loan.buffer.size >= loan.bytes && loan.buffer.size % 4 === 0;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    device.pushErrorScope('validation');
    const buffer = isWhole ? loan.buffer : device.createBuffer({ size: loan.bytes, usage });
    // A copy also shows whether the buffer is destroyed or another device's, which would fail a whole submit later.
    const encoder = device.createCommandEncoder();
    const target = isWhole ? device.createBuffer({ size: 4, usage }) : buffer;
    encoder.copyBufferToBuffer(loan.buffer, 0, target, 0, Math.min(target.size, loan.buffer.size & ~3));
    device.queue.submit([encoder.finish()]);
    if (isWhole) target.destroy();
    const check = device.popErrorScope().then(
      (error) => {
        if (error)
          memory.failure = { code: 'INVALID_ARGUMENT', message: `the buffer is unusable: ${error.message}` };
      },
      () => {},
    );
    this.#checks.add(check);
    void check.then(() => this.#checks.delete(check));

    if (!this.#ids.has(buffer)) this.#ids.set(buffer, --this.#lastId);
    const giveBack = (): void => {
      if (!isWhole) buffer.destroy();
      loan.giveBack();
    };
    const memory: Borrowed = {
      id: this.#ids.get(buffer)!,
      bytes: buffer.size,
      usage,
      buffer,
      releasedIn: -1,
      isReadOnly: true,
      giveBack,
    };
    this.#inUse.add(memory);
    return memory;
  }

  override release(memory: PooledBuffer, isSettled: boolean): void {
    this.#inUse.delete(memory);
    if (isBorrowed(memory)) this.#returning.push(memory);
    else super.release(memory, isSettled);
  }

  override async ready(tasks: readonly Task[]): Promise<void> {
    await Promise.all(this.#checks);
    return super.ready(tasks as Parameters<WebGpuDevice['ready']>[0]);
  }

  override submit(): void {
    super.submit();
    for (const { giveBack } of this.#returning.splice(0)) giveBack();
  }

  /** The GPUDevice goes on, so each buffer is destroyed by itself. */
  protected override async destroy(): Promise<void> {
    await Promise.all(this.#checks);
    for (const memory of [...this.#inUse, ...this.#returning.splice(0)]) {
      if (isBorrowed(memory)) memory.giveBack();
      else memory.buffer?.destroy();
    }
    this.#inUse.clear();
    this.pool.submitted(0);
  }
}

export function sharedBackend(device: GPUDevice, loadPack: PackLoader): Backend {
  const adapter = describeAdapter(device.adapterInfo);
  return {
    probe: async () => adapter,
    async open(options) {
      const kernels = kernelsFor(adapter, device.features, options);
      const library = await ShaderLibrary.open(loadPack);
      return new SharedDevice(device, ...settingsOf(device, adapter, kernels, options), library);
    },
  };
}
