// Hands out blocks of the WebAssembly memory. Free neighbours are merged, so changing sizes do not fragment it for good.

import { FREEING_ADVICE, type Fallible } from '../device.js';

export const PAGE_BYTES = 2 ** 16;

/** A cache line, so that threads which write different blocks never share one. */
const ALIGNMENT = 64;

/** Each growth stops every thread, so the memory grows in steps. */
const GROWTH_BYTES = 8 * 2 ** 20;

export interface Block extends Fallible {
  readonly address: number;
  readonly bytes: number;
}

/** Bin n holds the free blocks of 2^n bytes and up to twice as many. A request may be past them all. */
const binOf = (bytes: number): number => (bytes < 2 ** 32 ? 31 - Math.clz32(bytes) : 32);

/** How many blocks of a request's own bin are tried, before one of a larger bin is split. */
const MOST_TRIES = 16;

export class Heap {
  peakBytes = 0;

  #top: number;
  readonly #bins = Array.from({ length: 32 }, () => new Set<Block>());
  readonly #freeByStart = new Map<number, Block>();
  readonly #freeByEnd = new Map<number, Block>();
  readonly #memory: WebAssembly.Memory;
  readonly #start: number;
  readonly #budget: number;

  constructor(memory: WebAssembly.Memory, start: number, budget: number) {
    this.#memory = memory;
    this.#start = start;
    this.#budget = budget;
    this.#top = start;
  }

  /** Up to the end of the last block in use, gaps included. */
  get bytes(): number {
    return this.#top - this.#start;
  }

  allocate(wanted: number): Block {
    const bytes = Math.max(1, Math.ceil(wanted / ALIGNMENT)) * ALIGNMENT;
    const free = this.#findFree(bytes);
    if (free) {
      this.#unlist(free);
      if (free.bytes > bytes) this.#list({ address: free.address + bytes, bytes: free.bytes - bytes });
      return { address: free.address, bytes };
    }
    const beside = `${wanted} more bytes beside ${this.bytes}`;
    if (this.bytes + bytes > this.#budget) return refusal(`${beside} are past the budget of ${this.#budget}`);
    if (!this.#reach(this.#top + bytes)) return refusal(`the system has no room for ${beside}`);
    const block = { address: this.#top, bytes };
    this.#top += bytes;
    this.peakBytes = Math.max(this.peakBytes, this.bytes);
    return block;
  }

  release(block: Block): void {
    if (block.failure) return;
    const before = this.#freeByEnd.get(block.address);
    const after = this.#freeByStart.get(block.address + block.bytes);
    if (before) this.#unlist(before);
    if (after) this.#unlist(after);
    const { address } = before ?? block;
    const bytes = (before?.bytes ?? 0) + block.bytes + (after?.bytes ?? 0);
    if (address + bytes === this.#top) this.#top = address;
    else this.#list({ address, bytes });
  }

  #findFree(bytes: number): Block | undefined {
    for (let bin = binOf(bytes); bin < this.#bins.length; bin++) {
      if (this.#bins[bin].size === 0) continue;
      let tries = 0;
      for (const block of this.#bins[bin]) {
        if (block.bytes >= bytes) return block;
        if (++tries === MOST_TRIES) break;
      }
    }
    return undefined;
  }

  /** Kernels read whole vectors, so there is always a little memory past the last block. */
  #reach(end: number): boolean {
    const missing = end + ALIGNMENT - this.#memory.buffer.byteLength;
    return missing <= 0 || this.#grow(Math.max(missing, GROWTH_BYTES)) || this.#grow(missing);
  }

  #grow(bytes: number): boolean {
    try {
      this.#memory.grow(Math.ceil(bytes / PAGE_BYTES));
      return true;
    } catch {
      return false;
    }
  }

  #list(block: Block): void {
    this.#bins[binOf(block.bytes)].add(block);
    this.#freeByStart.set(block.address, block);
    this.#freeByEnd.set(block.address + block.bytes, block);
  }

  #unlist(block: Block): void {
    this.#bins[binOf(block.bytes)].delete(block);
    this.#freeByStart.delete(block.address);
    this.#freeByEnd.delete(block.address + block.bytes);
  }
}

const refusal = (cause: string): Block => ({
  address: 0,
  bytes: 0,
  failure: { code: 'RESOURCE_EXHAUSTED', message: `${cause}. ${FREEING_ADVICE}` },
});
