// Gathers ops and releases into one program, so that a thousand of them cost one message.

import type { DeviceChoice } from '../protocol/devices.js';
import type { Routine } from '../protocol/primitives/routines.js';
import type { Commands, Node, Program } from '../protocol/program.js';
import { bytesOf } from '../protocol/shape.js';

/** Past these, the worker is better off starting on the work than seeing more of it. */
const MAX_NODES = 1024;
const MAX_UPLOAD_BYTES = 16 * 2 ** 20;

/** Copying a small array into a message is quicker than transferring it. */
const SMALLEST_TRANSFER_BYTES = 16 * 2 ** 10;

/**
 * Releases alone are not worth a message. They wait this long to travel with the next ops, such as a loop's next step.
 */
const LONGEST_HOLD_MS = 10;

export interface Batch {
  readonly program: Program;
  readonly transfers: Transferable[];
}

const noCommands = (): Commands => ({ nodes: [], released: [], collected: [] });

export class CommandBuffer {
  #commands = noCommands();
  #device: DeviceChoice = 'auto';
  #transfers: Transferable[] = [];
  #forgotten: number[] = [];
  /** The routines that the worker has. */
  readonly #sent = new Set<number>();
  readonly #unreachable = new FinalizationRegistry<number>((id) => this.forget(id));
  /**
   * Releases that are waiting. Each batch stays a separate program, so that the timer never changes how ops are
   * planned.
   */
  #held: Program[] = [];
  #holdTimer?: ReturnType<typeof setTimeout>;
  #uploadBytes = 0;
  #isScheduled = false;
  readonly #flush: () => void;

  /** `flush` is called at the end of each microtask that adds a node, and when the buffer is full. */
  constructor(flush: () => void) {
    this.#flush = flush;
  }

  get nodes(): readonly Node[] {
    return this.#commands.nodes;
  }

  /** Whether it holds more than what the garbage collector found. */
  get hasWork(): boolean {
    return [this.#commands, ...this.#held].some(({ nodes, released }) => nodes.length + released.length > 0);
  }

  get isEmpty(): boolean {
    return (
      !this.hasWork && this.#commands.collected.length + this.#forgotten.length + this.#held.length === 0
    );
  }

  /** A program runs on one device, so a change of device starts another. */
  aimAt(device: DeviceChoice): void {
    if (device !== this.#device && this.#commands.nodes.length > 0) this.#flush();
    this.#device = device;
  }

  add(node: Node): void {
    if (this.#commands.nodes.length >= MAX_NODES || this.#uploadBytes >= MAX_UPLOAD_BYTES) this.#flush();
    if (node.op === 'Upload') {
      const { data, pixels } = node.attrs;
      const [source, bytes] = [pixels ?? data, bytesOf(node.attrs)];
      this.#uploadBytes += bytes;
      if (pixels || bytes >= SMALLEST_TRANSFER_BYTES)
        this.#transfers.push('buffer' in source ? source.buffer : source);
    }
    if (node.op === 'Call')
      node = {
        ...node,
        attrs: { ...node.attrs, routines: this.unsent(node.attrs.id, node.attrs.routines[0]) },
      };
    this.#commands.nodes.push(node);
    this.#schedule();
  }

  release(id: number, how: 'released' | 'collected'): void {
    this.#commands[how].push(id);
    this.#schedule();
  }

  /** Gives `[routine]` the first time, and the caller must then send it. Afterwards it gives `[]`. */
  unsent(id: number, routine: Routine): Routine[] {
    if (this.#sent.has(id)) return [];
    this.#sent.add(id);
    this.#unreachable.register(routine, id);
    // A copy, because an engine in this thread would hold the original, and it could never be garbage collected.
    return [{ ...routine }];
  }

  forget(id: number): void {
    if (!this.#sent.delete(id)) return;
    this.#forgotten.push(id);
    this.#schedule();
  }

  take(): Batch {
    const batch = { program: { ...this.#endProgram(), earlier: this.#held }, transfers: this.#transfers };
    [this.#held, this.#transfers, this.#uploadBytes] = [[], [], 0];
    this.#holdTimer = void clearTimeout(this.#holdTimer);
    return batch;
  }

  #endProgram(): Program {
    const program = { ...this.#commands, device: this.#device, forgotten: this.#forgotten };
    [this.#commands, this.#forgotten] = [noCommands(), []];
    return program;
  }

  #hold(): void {
    const { released, collected } = this.#commands;
    if (released.length + collected.length + this.#forgotten.length === 0) return;
    this.#held.push(this.#endProgram());
    this.#holdTimer ??= setTimeout(this.#flush, LONGEST_HOLD_MS);
  }

  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    queueMicrotask(() => {
      this.#isScheduled = false;
      if (this.#commands.nodes.length > 0) this.#flush();
      else this.#hold();
    });
  }
}
