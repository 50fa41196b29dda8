// Counts the live handles, and frees those that were forgotten.

import { sizeOf, type Spec } from '../protocol/shape.js';
import type { Handle } from './handle.js';

const MIB = 2 ** 20;

/**
 * The garbage collector cannot see device memory, so it is shown an untouched ArrayBuffer of the same size,
 * which takes address space and no pages.
 */
const BALLAST_BYTES = { least: 32 * MIB, most: 256 * MIB };

const WARN_AFTER = { bytes: 256 * MIB, tensors: 100_000 };
let hasWarned = false;

/** The size of the array that `data()` gives. */
const byteLengthOf = ({ dtype, shape }: Spec): number => sizeOf(shape) * (dtype === 'bool' ? 1 : 4);

export class Ledger {
  numTensors = 0;
  numBytes = 0;

  /** Most handles are gone before their batch is sent, so only those that outlive it are watched. */
  private recent: Handle[] = [];
  private readonly watchedSizes = new Map<number, number>();
  private watchedBytes = 0;
  /** Only collection lowers this, so a loop that disposes what it makes adds no ballast after its first step. */
  private shownBytes = 0;
  private readonly forgotten = { bytes: 0, tensors: 0 };
  private readonly registry = new FinalizationRegistry<number>((id) => this.collect(id));

  constructor(private readonly onCollected: (id: number) => void) {}

  add(handle: Handle): void {
    this.numTensors++;
    this.numBytes += byteLengthOf(handle);
    this.recent.push(handle);
  }

  remove(handle: Handle): void {
    this.strike(handle.id, byteLengthOf(handle));
  }

  watchSurvivors(): void {
    for (const handle of this.recent) if (handle.references > 0) this.watch(handle);
    this.recent = [];
  }

  private watch(handle: Handle): void {
    const bytes = byteLengthOf(handle);
    this.registry.register(handle, handle.id);
    this.watchedSizes.set(handle.id, bytes);
    this.watchedBytes += bytes;
    const unseen = this.watchedBytes - this.shownBytes;
    if (unseen < BALLAST_BYTES.least) return;
    handle.ballast = new ArrayBuffer(Math.min(unseen, BALLAST_BYTES.most));
    this.shownBytes = this.watchedBytes;
  }

  private strike(id: number, bytes: number): void {
    this.numTensors--;
    this.numBytes -= bytes;
    if (this.watchedSizes.delete(id)) this.watchedBytes -= bytes;
  }

  private collect(id: number): void {
    const bytes = this.watchedSizes.get(id);
    if (bytes === undefined) return;
    this.strike(id, bytes);
    this.shownBytes = Math.max(0, this.shownBytes - bytes);
    this.onCollected(id);

    const { forgotten } = this;
    forgotten.bytes += bytes;
    forgotten.tensors++;
    if (hasWarned || (forgotten.bytes < WARN_AFTER.bytes && forgotten.tensors < WARN_AFTER.tensors)) return;
    hasWarned = true;
    console.warn(
      `Gradwire: ${forgotten.tensors} tensors (${Math.round(forgotten.bytes / MIB)} MiB) were left to the ` +
        'garbage collector, which frees them late. Put the body of the loop in tidy, or dispose them.',
    );
  }
}
