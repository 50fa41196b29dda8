import { checkingAsync } from '../../../core/naming-errors.js';
import { outsideTraces } from '../../../core/tracing.js';
import type { GraphFunction } from '../../../graph/function.js';
import { savingTask, writeFiles, type SaveOptions } from '../../../io/saving.js';
import { placeOf } from '../../../io/schemes.js';
import { chunksOf } from '../../../io/storage/chunks.js';
import { OBJECT_GRAPH_KEY } from '../../../io/weights/tensorflow/object-graph.js';
import { checkpointFiles } from '../../../io/weights/tensorflow/write.js';
import { withDraft, type Draft } from './draft.js';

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
  const save = (): Promise<void> => {
    const [place, task] = [placeOf(destination), savingTask(options)];
    const write = ({ model, variables, trackables }: Draft): Promise<void> => {
      const checkpoint = checkpointFiles(
        variables,
        new Map([[OBJECT_GRAPH_KEY, trackables]]),
        '/variables/variables',
      );
      // It goes last, since a server that watches for new models takes it as the sign of a whole one.
      const graph = { suffix: '/saved_model.pb', size: model.length, contents: () => chunksOf(model) };
      return writeFiles(place, [...checkpoint, graph], task);
    };
    return withDraft(fn, args, task, write);
  };
  return outsideTraces('saveModel', () => checkingAsync('saveModel', save));
}
