// One device of an engine, as the page sees it, from its creation to its reset.

import type { AddedDeviceName, DeviceChoice, DeviceInfo } from '../protocol/devices.js';
import type { Program, Reply } from '../protocol/program.js';
import type { Spec } from '../protocol/shape.js';
import { errorOf, GradwireError, type Status } from '../protocol/status.js';
import type { Connection } from './connection.js';
import type { Call } from './dispatch.js';
import type { Handle } from './handle.js';
import { Ledger } from './ledger.js';

/** Sends the program that is queued, and asks for the value with that id. */
export type Request<T> = (program: Program, id: number) => Promise<Reply<T>>;

/** What a custom device does in place of the worker. */
export interface Interceptor {
  /** Runs a primitive that is placed on it, or a copy from it to `target`. */
  run(call: Omit<Call, 'outputs'>, specs: readonly Spec[], target: Device): Handle[];
  fetch<T>(handle: Handle, request: Request<T>): Promise<T>;
}

export class Device {
  interceptor?: Interceptor;
  readonly ledger = new Ledger((id) => this.#free(id, 'collected'));
  /** Why its values can no longer be used, once they cannot. */
  ending?: Status;

  /** The name is `'auto'` until the worker has chosen. A second object may by then have been made for that device. */
  constructor(
    readonly connection: Connection,
    public name: DeviceChoice | AddedDeviceName,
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

  /** Whether it can hold float64. */
  get hasDoubles(): boolean {
    return this.name !== 'webgpu' && this.name !== 'auto';
  }

  is(other: Device): boolean {
    return this === other || (this.name === other.name && this.connection === other.connection);
  }

  checkOpen(): void {
    const { ending } = this.connection;
    if (ending?.code === 'CANCELLED')
      throw new GradwireError('FAILED_PRECONDITION', 'the tensor belongs to an engine that was shut down');
    if (ending) throw new GradwireError(ending.code, `the tensor ended with its engine: ${ending.message}`);
    if (this.ending) throw errorOf(this.ending);
  }

  release(handle: Handle): void {
    this.ledger.remove(handle);
    this.#free(handle.id, 'released');
  }

  #free(id: number, how: 'released' | 'collected'): void {
    if (!this.ending) this.connection.commands.release(id, how);
  }
}
