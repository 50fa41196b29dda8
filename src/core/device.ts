// One device of an engine, as the page sees it, from its creation to its reset.

import type { DeviceChoice, DeviceInfo } from '../protocol/devices.js';
import { GradwireError, type Status } from '../protocol/status.js';
import type { Connection } from './connection.js';
import type { Handle } from './handle.js';
import { Ledger } from './ledger.js';

export class Device {
  readonly ledger = new Ledger((id) => this.#free(id, 'collected'));
  /** Why its values can no longer be used, once they cannot. */
  ending?: Status;

  /** The name is `'auto'` until the worker has chosen. A second object may by then have been made for that device. */
  constructor(
    readonly connection: Connection,
    public name: DeviceChoice,
    readonly opened: Promise<DeviceInfo>,
  ) {
    opened.then(
      ({ device }) => (this.name = device),
      ({ code, message }: GradwireError) => (this.ending ??= { code, message }),
    );
  }

  get hasEnded(): boolean {
    return (this.connection.ending ?? this.ending) !== undefined;
  }

  is(other: Device): boolean {
    return this === other || (this.name === other.name && this.connection === other.connection);
  }

  checkOpen(): void {
    const ending = this.connection.ending ?? this.ending;
    if (!ending) return;
    if (ending.code !== 'CANCELLED') throw new GradwireError(ending.code, ending.message);
    throw new GradwireError('FAILED_PRECONDITION', 'the tensor belongs to an engine that was shut down');
  }

  release(handle: Handle): void {
    this.ledger.remove(handle);
    this.#free(handle.id, 'released');
  }

  #free(id: number, how: 'released' | 'collected'): void {
    if (!this.ending) this.connection.commands.release(id, how);
  }
}
