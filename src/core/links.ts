// Where `gradwire/cluster` joins other engines to this one.

import type { Op } from '../protocol/primitives/index.js';
import type { Connection } from './connection.js';
import type { Device } from './device.js';
import type { Handle } from './handle.js';

export const links: {
  readonly connections: Set<Connection>;
  /** May run a primitive in a way of its own, as a copy between two engines needs. */
  run?(op: Op, inputs: readonly Handle[], attrs: unknown, device: Device): Handle[] | undefined;
} = { connections: new Set() };
