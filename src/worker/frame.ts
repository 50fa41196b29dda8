// What the storages of a plan hold in one run of it.

import type { Stream } from '../protocol/stream.js';
import type { Memory } from './device.js';
import { liveFaults, type Fault } from './faults.js';
import type { Storage } from './plan.js';

/** A value's memory, and the failures and open checks that it depends on. An empty value has no memory. */
export interface Cell {
  memory?: Memory;
  faults: readonly Fault[];
}

export function mark(cell: Cell, faults: readonly Fault[]): void {
  if (faults.length > 0) cell.faults = liveFaults([...cell.faults, ...faults]);
}

export class Frame {
  /** The frame of eager code lasts as long as its device, so it must not keep storages alive. A routine's has a stream. */
  readonly #cells: WeakMap<Storage, Cell>;

  constructor(
    readonly stream?: Stream,
    readonly signal?: number,
  ) {
    this.#cells = stream ? new Map() : new WeakMap();
  }

  cellOf(storage: Storage): Cell {
    let cell = this.#cells.get(storage);
    if (!cell) this.#cells.set(storage, (cell = { faults: [] }));
    return cell;
  }

  bind(storage: Storage, { memory, faults }: Cell): void {
    this.#cells.set(storage, { memory, faults });
  }

  readonly memoryOf = (storage: Storage): Memory => this.#cells.get(storage)!.memory!;

  faultsOf(storages: readonly Storage[]): Fault[] {
    const faults: Fault[] = [];
    for (const storage of storages) for (const fault of this.cellOf(storage).faults) faults.push(fault);
    return faults.length > 0 ? liveFaults(faults) : faults;
  }
}
