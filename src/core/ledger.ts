// Counts the live handles, and frees those that were forgotten.

import { bytesOf } from '../protocol/shape.js';
import type { Handle } from './handle.js';

const MIB = 2 ** 20;

/**
 * The garbage collector cannot see device memory, so it is shown an untouched ArrayBuffer of the same size,
 * which takes address space and no pages.
 */
const GC_PRESSURE_BYTES = { least: 32 * MIB, most: 256 * MIB };

const WARN_AFTER = { bytes: 256 * MIB, tensors: 100_000 };
let hasWarned = false;

export class Ledger {
  numTensors = 0;
  numBytes = 0;

  /** Most handles are gone before their batch is sent, so only those that outlive it are watched. */
  #recent: Handle[] = [];
  readonly #watchedSizes = new Map<number, number>();
  #watchedBytes = 0;
  /** Only collection lowers this, so a loop that disposes what it makes adds no pressure after its first step. */
  #shownBytes = 0;
  readonly #forgotten = { bytes: 0, tensors: 0 };
  readonly #registry = new FinalizationRegistry<number>((id) => this.#collect(id));
  readonly #onCollected: (id: number) => void;

  constructor(onCollected: (id: number) => void) {
    this.#onCollected = onCollected;
  }

  add(handle: Handle): void {
    this.numTensors++;
    this.numBytes += bytesOf(handle);
    this.#recent.push(handle);
  }

  remove(handle: Handle): void {
    this.#strike(handle.id, bytesOf(handle));
  }

  watchSurvivors(): void {
    for (const handle of this.#recent) if (handle.references > 0) this.#watch(handle);
    this.#recent = [];
  }

  #watch(handle: Handle): void {
    const bytes = bytesOf(handle);
    this.#registry.register(handle, handle.id);
    this.#watchedSizes.set(handle.id, bytes);
    this.#watchedBytes += bytes;
    const unseen = this.#watchedBytes - this.#shownBytes;
    if (unseen < GC_PRESSURE_BYTES.least) return;
    handle.gcPressure = new ArrayBuffer(Math.min(unseen, GC_PRESSURE_BYTES.most));
    this.#shownBytes = this.#watchedBytes;
  }

  #strike(id: number, bytes: number): void {
    this.numTensors--;
    this.numBytes -= bytes;
    if (this.#watchedSizes.delete(id)) this.#watchedBytes -= bytes;
  }

  #collect(id: number): void {
    const bytes = this.#watchedSizes.get(id);
    if (bytes === undefined) return;
    this.#strike(id, bytes);
    this.#shownBytes = Math.max(0, this.#shownBytes - bytes);
    this.#onCollected(id);

    this.#forgotten.bytes += bytes;
    this.#forgotten.tensors++;
    if (
      hasWarned ||
      (this.#forgotten.bytes < WARN_AFTER.bytes && this.#forgotten.tensors < WARN_AFTER.tensors)
    )
      return;
    hasWarned = true;
    console.warn(
      `Gradwire: ${this.#forgotten.tensors} tensors (${Math.round(this.#forgotten.bytes / MIB)} MiB) were left to the ` +
        'garbage collector, which frees them late. Put the body of the loop in tidy, or dispose them.',
    );
  }
}
