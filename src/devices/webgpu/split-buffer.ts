// A matrix that is past the device's limit lies in several buffers. They start at fixed distances and overlap a little,
// so that any few rows lie whole in one of them, however long a row is.

import type { Status } from '../../protocol/status.js';
import type { PooledBuffer } from './buffer-pool.js';

/** Part `i` starts at `i` times this many bytes, and has up to `limit`. */
export const partSpacing = (limit: number): number =>
  256 * Math.floor((limit - Math.min(limit / 8, 2 ** 20)) / 256);

export class SplitBuffer implements PooledBuffer {
  readonly isReadOnly = true;
  readonly releasedIn = -1;
  readonly parts: PooledBuffer[] = [];
  readonly #spacing: number;

  constructor(
    readonly bytes: number,
    limit: number,
    allocate: (bytes: number) => PooledBuffer,
  ) {
    this.#spacing = partSpacing(limit);
    for (let start = 0; start < bytes; start += this.#spacing)
      this.parts.push(allocate(Math.min(limit, bytes - start)));
  }

  get failure(): Status | undefined {
    return this.parts.find(({ failure }) => failure)?.failure;
  }

  /** What a kernel sees that reads only the first bytes. */
  get buffer(): GPUBuffer | undefined {
    return this.parts[0].buffer;
  }

  get id(): number {
    return this.parts[0].id;
  }

  get usage(): number {
    return this.parts[0].usage;
  }

  /** Cuts a range of bytes into runs that each lie in one part. `done` counts the bytes before a run. */
  *runs(
    start: number,
    bytes: number,
  ): Iterable<{ part: PooledBuffer; at: number; done: number; length: number }> {
    for (let done = 0, length; done < bytes; done += length) {
      const at = (start + done) % this.#spacing;
      length = Math.min(this.#spacing - at, bytes - done);
      yield { part: this.parts[Math.floor((start + done) / this.#spacing)], at, done, length };
    }
  }

  /** Each part, with its share of the whole. */
  shares(whole: Uint8Array<ArrayBuffer>): [PooledBuffer, Uint8Array<ArrayBuffer>][] {
    return this.parts.map((part, i) => [
      part,
      whole.subarray(i * this.#spacing, i * this.#spacing + part.bytes),
    ]);
  }
}
