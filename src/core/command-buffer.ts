// Gathers ops and releases into one program, so that a thousand of them cost one message.

import type { Node, Program } from '../protocol/program.js';

/** Past these, the worker is better off starting on the work than seeing more of it. */
const MAX_NODES = 1024;
const MAX_UPLOAD_BYTES = 16 * 2 ** 20;

/** Copying a small array into a message is quicker than transferring it. */
const SMALLEST_TRANSFER_BYTES = 16 * 2 ** 10;

export interface Batch {
  readonly program: Program;
  readonly transfers: ArrayBuffer[];
}

const emptyBatch = (): Batch => ({ program: { nodes: [], released: [], collected: [] }, transfers: [] });

export class CommandBuffer {
  private batch = emptyBatch();
  private uploadBytes = 0;
  private isScheduled = false;

  /** `flush` is called at the end of each microtask that adds something, and when the buffer is full. */
  constructor(private readonly flush: () => void) {}

  /** Whether it holds more than what the garbage collector found. */
  get hasWork(): boolean {
    const { nodes, released } = this.batch.program;
    return nodes.length + released.length > 0;
  }

  get isEmpty(): boolean {
    return !this.hasWork && this.batch.program.collected.length === 0;
  }

  add(node: Node): void {
    if (this.batch.program.nodes.length >= MAX_NODES || this.uploadBytes >= MAX_UPLOAD_BYTES) this.flush();
    if (node.op === 'Upload') {
      const { buffer } = node.attrs.data;
      this.uploadBytes += buffer.byteLength;
      if (buffer.byteLength >= SMALLEST_TRANSFER_BYTES) this.batch.transfers.push(buffer);
    }
    this.batch.program.nodes.push(node);
    this.schedule();
  }

  release(id: number, how: 'released' | 'collected'): void {
    this.batch.program[how].push(id);
    this.schedule();
  }

  take(): Batch {
    const { batch } = this;
    this.batch = emptyBatch();
    this.uploadBytes = 0;
    return batch;
  }

  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    queueMicrotask(() => {
      this.isScheduled = false;
      this.flush();
    });
  }
}
