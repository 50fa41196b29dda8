// Device memory, in size classes, with a cap on what lies idle.

import type { Status } from '../../protocol/status.js';
import { FREEING_ADVICE } from '../device.js';

export interface PooledBuffer {
  readonly id: number;
  readonly bytes: number;
  readonly usage: number;
  /** Exactly one of these two is set. */
  buffer?: GPUBuffer;
  failure?: Status;
  /** The submit that was open when it was last released. */
  releasedIn: number;
}

export interface PoolLimits {
  readonly maxBufferBytes: number;
  readonly maxIdleBytes: number;
  readonly budget: number;
}

const SMALLEST_CLASS = 256;

/** Four classes to each doubling, so that less than a fifth of a buffer is wasted. */
export function sizeClass(bytes: number): number {
  if (bytes <= SMALLEST_CLASS) return SMALLEST_CLASS;
  const step = 2 ** (Math.floor(Math.log2(bytes)) - 2);
  return Math.ceil(bytes / step) * step;
}

export const pastLimit = (bytes: number, limit: number): Status => ({
  code: 'RESOURCE_EXHAUSTED',
  message: `a tensor of ${bytes} bytes is past the device's limit of ${limit} bytes`,
});

export class BufferPool {
  bytes = 0;
  peakBytes = 0;

  #nextId = 0;
  #openSubmit = 0;
  #idleBytes = 0;
  /** All idle buffers, least recently used first, and the same by usage and size. */
  readonly #idle = new Set<PooledBuffer>();
  readonly #shelves = new Map<string, PooledBuffer[]>();
  #creations = new Set<Promise<void>>();
  readonly #device: GPUDevice;
  readonly #limits: PoolLimits;
  readonly #onDestroy: () => void;

  constructor(device: GPUDevice, limits: PoolLimits, onDestroy: () => void) {
    this.#device = device;
    this.#limits = limits;
    this.#onDestroy = onDestroy;
  }

  acquire(wanted: number, usage: number): PooledBuffer {
    const { maxBufferBytes, budget } = this.#limits;
    const bytes = Math.min(sizeClass(wanted), maxBufferBytes);
    const reused = wanted <= bytes && this.#shelf(usage, bytes).pop();
    if (reused) {
      this.#idle.delete(reused);
      this.#idleBytes -= bytes;
      return reused;
    }
    const entry: PooledBuffer = { id: this.#nextId++, bytes, usage, releasedIn: -1 };
    if (wanted > maxBufferBytes) return Object.assign(entry, { failure: pastLimit(wanted, maxBufferBytes) });
    this.#trim(this.#idleBytes - (this.bytes + bytes - budget));
    // A read must still work when the budget is spent, so its staging buffer is not held to it.
    if (this.bytes + bytes > budget && !(usage & GPUBufferUsage.MAP_READ)) {
      return refuse(
        entry,
        `${wanted} more bytes beside ${this.bytes} are past the budget of ${budget}. ${FREEING_ADVICE}`,
      );
    }
    this.peakBytes = Math.max(this.peakBytes, (this.bytes += bytes));
    this.#creations.add(this.#create(entry));
    return entry;
  }

  /** Takes this very buffer, if it lies idle. */
  takeBack(entry: PooledBuffer): boolean {
    const isIdle = this.#idle.has(entry);
    if (isIdle) this.#unshelve(entry);
    return isIdle;
  }

  release(entry: PooledBuffer, isSettled: boolean): void {
    if (entry.failure) return;
    entry.releasedIn = isSettled ? -1 : this.#openSubmit;
    this.#shelf(entry.usage, entry.bytes).push(entry);
    this.#idle.add(entry);
    this.#idleBytes += entry.bytes;
  }

  /** Resolves when every new buffer is known to be valid, or has its `failure`. */
  async verified(): Promise<void> {
    // They stay listed meanwhile, since closing the device must wait for them too.
    const creations = [...this.#creations];
    await Promise.all(creations);
    for (const creation of creations) this.#creations.delete(creation);
  }

  /** Tells the pool that nothing which is still to be submitted uses an idle buffer. */
  submitted(maxIdleBytes = this.#limits.maxIdleBytes): void {
    this.#openSubmit++;
    this.#trim(maxIdleBytes);
  }

  async #create(entry: PooledBuffer): Promise<void> {
    if (await this.#tryToCreate(entry)) return;
    this.#trim(0);
    if (await this.#tryToCreate(entry)) return;
    if (this.#idle.has(entry)) this.#unshelve(entry);
    this.bytes -= entry.bytes;
    refuse(
      entry,
      `the device has no room for ${entry.bytes} more bytes beside ${this.bytes}. ${FREEING_ADVICE}`,
    );
  }

  async #tryToCreate(entry: PooledBuffer): Promise<boolean> {
    this.#device.pushErrorScope('out-of-memory');
    const buffer = this.#device.createBuffer({ size: entry.bytes, usage: entry.usage });
    const error = await this.#device.popErrorScope().catch(() => null);
    if (!error) entry.buffer = buffer;
    return !error;
  }

  #trim(idleBytes: number): void {
    for (const entry of this.#idle) {
      if (this.#idleBytes <= idleBytes) return;
      // Destroying a buffer that the open submit uses would make that submit fail.
      if (entry.releasedIn === this.#openSubmit) continue;
      this.#unshelve(entry);
      entry.buffer?.destroy();
      this.bytes -= entry.bytes;
      this.#onDestroy();
    }
  }

  #unshelve(entry: PooledBuffer): void {
    const shelf = this.#shelf(entry.usage, entry.bytes);
    shelf.splice(shelf.lastIndexOf(entry), 1);
    this.#idle.delete(entry);
    this.#idleBytes -= entry.bytes;
  }

  #shelf(usage: number, bytes: number): PooledBuffer[] {
    const key = `${usage} ${bytes}`;
    let shelf = this.#shelves.get(key);
    if (!shelf) this.#shelves.set(key, (shelf = []));
    return shelf;
  }
}

function refuse(entry: PooledBuffer, message: string): PooledBuffer {
  entry.failure = { code: 'RESOURCE_EXHAUSTED', message };
  return entry;
}
