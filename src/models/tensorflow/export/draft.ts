// All that a SavedModel will hold. Making it writes nothing, so what cannot be exported is refused first.

import type { Tensor } from '../../../core/tensor.js';
import { tooLarge } from '../../../io/errors.js';
import type { Task } from '../../../io/task.js';
import { fitConstants, openBatch } from './batch.js';
import type { Block } from './block.js';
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

async function draftOf(
  { functions, sizes, inputs, outputs }: Traces,
  snapshot: Snapshot,
  task: Task,
): Promise<Draft> {
  const { variables, stored, values, constantBytes } = snapshot;
  if (constantBytes > MOST_CONSTANT_BYTES) {
    const problem = `the function closes over ${constantBytes} bytes of tensors, more than a graph can hold`;
    throw tooLarge(`${problem}. Make them variables`);
  }
  const contents = await snapshot.read();
  const blocks: Block[] = [];
  for (const traced of functions) {
    blocks.push(blockOf(traced, variables, contents));
    await task.breathe();
  }
  const [block] = blocks;
  if (sizes.length > 0) {
    const batched = block.parameters[inputs.ports.findIndex(({ shape }) => shape[0] === -1)];
    openBatch(block, batched, fitConstants(blocks, sizes));
    await task.breathe();
  }
  return {
    ...encodeSavedModel(block, { inputs, outputs, variables: stored }),
    variables: new Map(values.map((value, i) => [checkpointKeyOf(i), value])),
  };
}

/** Drafts take turns, so that the last save to a destination is the one that stays. */
let lastDraft: Promise<unknown> = Promise.resolve();

/** It traces the function, and takes its share of every value, before it first waits. */
export async function withDraft(
  fn: Exported,
  args: readonly unknown[] | null | undefined,
  task: Task,
  write: (draft: Draft) => Promise<void>,
): Promise<void> {
  const traces = new Traces(fn, args);
  try {
    const snapshot = new Snapshot(traces.functions.flatMap(({ captures }) => captures));
    const draft = lastDraft.then(() => draftOf(traces, snapshot, task));
    lastDraft = Promise.allSettled([draft]).then(() => {});
    await draft.then(write).finally(() => snapshot.dispose());
  } finally {
    traces.dispose();
  }
}
