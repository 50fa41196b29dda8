// All that a SavedModel will hold. Making it writes nothing, so what cannot be exported is refused first.

import type { Tensor } from '../../core/tensor.js';
import { tooLarge } from '../errors.js';
import { fitConstants, openBatch } from './batch.js';
import { checkpointKeyOf } from './objects.js';
import { encodeSavedModel } from './saved-model.js';
import { Snapshot } from './snapshot.js';
import { Traces, type Exported } from './tracing.js';
import { blockOf } from './translate.js';

/** Protobuf's limit on a message, less some room for the ops. */
const MOST_CONSTANT_BYTES = 2 ** 31 - 2 ** 26;

export interface Draft {
  /** The bytes of saved_model.pb. */
  readonly model: Uint8Array<ArrayBuffer>;
  /** The variables by their keys in the checkpoint, and the object graph that goes with them. */
  readonly variables: ReadonlyMap<string, Tensor>;
  readonly trackables: Uint8Array;
}

/** Drafts end in the order of their calls, so that the last save to a destination is the one that stays. */
let reads = Promise.resolve();

/** It traces the function, and takes its share of every value, before it first waits. */
export async function withDraft(
  fn: Exported,
  args: readonly unknown[] | null | undefined,
  write: (draft: Draft) => Promise<void>,
): Promise<void> {
  const traces = new Traces(fn, args);
  const { functions, sizes, inputs, outputs } = traces;
  let snapshot: Snapshot | undefined;
  try {
    snapshot = new Snapshot(functions.flatMap(({ captures }) => captures));
    const { variables, stored, values, constantBytes } = snapshot;
    if (constantBytes > MOST_CONSTANT_BYTES)
      throw tooLarge(
        `the function closes over ${constantBytes} bytes of tensors, more than a graph can hold. Make them variables`,
      );
    const reading = snapshot.read();
    await (reads = Promise.allSettled([reads, reading]).then(() => {}));
    const contents = await reading;
    const blocks = functions.map((traced) => blockOf(traced, variables, contents));
    const [block] = blocks;
    if (sizes.length > 0) {
      const batched = block.parameters[inputs.ports.findIndex(({ shape }) => shape[0] === -1)];
      openBatch(block, batched, fitConstants(blocks, sizes));
    }
    const keyed = new Map(values.map((value, i) => [checkpointKeyOf(i), value]));
    await write({ ...encodeSavedModel(block, { inputs, outputs, variables: stored }), variables: keyed });
  } finally {
    snapshot?.dispose();
    traces.dispose();
  }
}
