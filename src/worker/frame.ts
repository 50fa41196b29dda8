// Maps the storages of a plan to device memory, for one run of that plan.

import type { Memory } from '../devices/device.js';
import type { Storage } from '../devices/kernel.js';
import type { Stream } from '../protocol/stream.js';
import { liveFaults, type Fault } from './faults.js';

/** A value's memory, and the failures and open checks that it depends on. An empty value has no memory. */
export interface Cell {
  memory?: Memory;
  faults: readonly Fault[];
}

const NOTHING: Cell = { faults: [] };

export function mark(cell: Cell, faults: readonly Fault[]): void {
  if (faults.length > 0) cell.faults = liveFaults([...cell.faults, ...faults]);
}

export class Frame {
  /**
   * A routine runs many times, so its frame has a map of cells. Eager code runs once, so it keeps each cell on its
   * storage.
   */
  readonly #cells: Map<Storage, Cell> | undefined;

  constructor(
    readonly stream?: Stream,
    readonly signal?: number,
    /** Whether its prints are switched off. */
    readonly isSilent?: boolean,
  ) {
    this.#cells = stream && new Map();
  }

  cellOf(storage: Storage): Cell {
    return (this.#cells ? this.#cells.get(storage) : storage.cell) ?? this.bind(storage, NOTHING);
  }

  bind(storage: Storage, { memory, faults }: Cell): Cell {
    const cell = { memory, faults };
    if (this.#cells) this.#cells.set(storage, cell);
    else storage.cell = cell;
    return cell;
  }

  readonly memoryOf = (storage: Storage): Memory => this.cellOf(storage).memory!;

  faultsOf(storages: readonly Storage[]): Fault[] {
    const faults: Fault[] = [];
    for (const storage of storages) for (const fault of this.cellOf(storage).faults) faults.push(fault);
    return faults.length > 0 ? liveFaults(faults) : faults;
  }
}
