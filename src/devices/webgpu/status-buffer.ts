// The one buffer to which kernels report a failed check. See shaders/status.wgsl for the other side.

import type { Status } from '../../protocol/status.js';
import { MAX_STEPS_PER_SUBMIT, type Check } from '../device.js';
import type { PooledBuffer } from './buffer-pool.js';
import { MAX_SUBMITS_IN_FLIGHT, type CommandQueue } from './command-queue.js';

/** A slot comes round again only after its submit has been read back. */
const SLOTS = 2 * (MAX_SUBMITS_IN_FLIGHT + 1) * MAX_STEPS_PER_SUBMIT;
const BYTES = SLOTS * 8;

export interface SlotCheck extends Check {
  /** A slot that holds this number has failed. Numbers are not reused, so no slot is ever cleared. */
  readonly serial: number;
}

interface OpenCheck {
  readonly serial: number;
  readonly describe: (reported: number) => string;
  readonly resolve: (status: Status | undefined) => void;
}

export class StatusBuffer {
  readonly memory: PooledBuffer;
  #lastSerial = 0;
  #open: OpenCheck[] = [];
  readonly #spareStaging: GPUBuffer[] = [];
  readonly #device: GPUDevice;
  readonly #queue: CommandQueue;
  readonly #download: (staging: GPUBuffer, bytes: number) => Promise<ArrayBuffer>;

  constructor(
    device: GPUDevice,
    queue: CommandQueue,
    download: (staging: GPUBuffer, bytes: number) => Promise<ArrayBuffer>,
  ) {
    this.#device = device;
    this.#queue = queue;
    this.#download = download;
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC;
    const buffer = device.createBuffer({ size: BYTES, usage });
    this.memory = { id: -1, bytes: BYTES, usage, buffer, releasedIn: -1 };
  }

  begin(describe: (reported: number) => string): SlotCheck {
    const serial = (this.#lastSerial = (this.#lastSerial % 2 ** 30) + 1);
    return { serial, outcome: new Promise((resolve) => this.#open.push({ serial, describe, resolve })) };
  }

  /** Queues the read that settles every check begun since the last one. */
  readBack(): void {
    if (this.#open.length === 0) return;
    const checks = this.#open.splice(0);
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const staging = this.#spareStaging.pop() ?? this.#device.createBuffer({ size: BYTES, usage });
    this.#queue.copy(this.memory.buffer!, staging, BYTES);
    void this.#queue.afterSubmit(async () => {
      const bytes = await this.#download(staging, BYTES).catch(() => undefined);
      this.#spareStaging.push(staging);
      const slots = bytes && new Int32Array(bytes);
      for (const { serial, describe, resolve } of checks) {
        const at = (serial % SLOTS) * 2;
        if (!slots)
          resolve({ code: 'UNAVAILABLE', message: 'the device was lost before its check was read' });
        else
          resolve(
            slots[at] === serial ? { code: 'INVALID_ARGUMENT', message: describe(slots[at + 1]) } : undefined,
          );
      }
    });
  }
}
