import { checkingAsync } from '../../../core/naming-errors.js';
import { outsideTraces } from '../../../core/tracing.js';
import type { GraphFunction } from '../../../graph/graph.js';
import { savingTask, writeFiles, type OutputFile, type SaveOptions } from '../../../io/saving.js';
import { placeOf } from '../../../io/schemes.js';
import { chunksOf } from '../../../io/storage/chunks.js';
import type { Task } from '../../../io/task.js';
import { checkpointFiles } from '../../../io/weights/tensorflow/write.js';
import { fitConstants, openBatch } from './batch.js';
import type { Block } from './block.js';
import { Captures } from './captures.js';
import { checkpointKeyOf } from './objects.js';
import { encodeSavedModel } from './saved-model.js';
import { Traces } from './tracing.js';
import { blockOf } from './translate.js';

/** This writes nothing, so a function that cannot be exported leaves the destination as it was. */
async function filesOf(
  { functions, sizes, inputs, outputs }: Traces,
  captured: Captures,
  task: Task,
): Promise<OutputFile[]> {
  const constants = await captured.readConstants();
  const blocks: Block[] = [];
  for (const traced of functions) {
    blocks.push(blockOf(traced, captured.variables, constants));
    await task.yieldIfDue();
  }
  const [block] = blocks;
  if (sizes.length > 0) {
    const batched = block.parameters[inputs.specs.findIndex(({ shape }) => shape[0] === -1)];
    openBatch(block, batched, fitConstants(blocks, sizes));
    await task.yieldIfDue();
  }
  const { model, checkpointObjects } = encodeSavedModel(block, {
    inputs,
    outputs,
    variables: captured.specs,
  });
  const values = new Map(captured.values.map((value, i) => [checkpointKeyOf(i), value]));
  return [
    ...checkpointFiles(values, checkpointObjects, '/variables/variables'),
    // It goes last, since a server that watches for new models takes this file to mean that the model is complete.
    { suffix: '/saved_model.pb', size: model.length, contents: () => chunksOf(model) },
  ];
}

/** Exports are prepared one after another, so that of two saves to one destination, the later is written last. */
let lastPrepared: Promise<unknown> = Promise.resolve();

/**
 * Writes a function as a SavedModel folder that TensorFlow loads, with the values that its variables have now.
 *
 * `args` are example arguments, as for `jit`. In place of a tensor they may hold `{ dtype, shape }`, where a first size
 * of -1 leaves the batch size open. A `GraphFunction` whose inputs have such shapes needs no `args`.
 */
export function saveModel(
  destination: string | URL,
  fn: ((...args: never) => unknown) | GraphFunction,
  args?: readonly unknown[] | null,
  options?: SaveOptions | null,
): Promise<void> {
  const save = async (): Promise<void> => {
    const [place, task] = [placeOf(destination), savingTask(options)];
    // The function is traced, and its values are captured, before the first wait, so the caller may go on training.
    const traces = new Traces(fn, args);
    try {
      const captured = new Captures(traces.functions.flatMap(({ captures }) => captures));
      const prepared = lastPrepared.then(() => filesOf(traces, captured, task));
      lastPrepared = Promise.allSettled([prepared]).then(() => {});
      await prepared.then((files) => writeFiles(place, files, task)).finally(() => captured.dispose());
    } finally {
      traces.dispose();
    }
  };
  return outsideTraces('saveModel', () => checkingAsync('saveModel', save));
}
