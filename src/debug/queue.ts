import type { Connection } from '../core/connection.js';
import type { Node } from '../protocol/program.js';

/** The batches of primitives that the device has not finished, the one that is still being gathered last. */
export function queuedBatches(connection: Connection | undefined): (readonly Node[])[] {
  return connection
    ? [...[...connection.unanswered].map(({ nodes }) => nodes), connection.commands.nodes]
    : [];
}
