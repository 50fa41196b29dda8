import { draws } from '../../core/draws.js';
import { checkingAsync } from '../../core/naming-errors.js';
import type { Tensor } from '../../core/tensor.js';
import { dispose } from '../../core/tidy.js';
import { integerOf, optionsOf } from '../../protocol/arguments.js';
import { invalid } from '../../protocol/status.js';
import { savingTask, writeFiles, type SaveOptions } from '../saving.js';
import { placeOf } from '../schemes.js';
import { metadataOf } from '../weights/safetensors.js';
import { snapshotOf } from '../weights/snapshot.js';
import { counterName, stateName, trainingFile, type Progress } from '../weights/training-file.js';
import { optimizersOf, variablesOf, type TrainingState } from './state.js';

/** What `restoreCheckpoint` gives back. */
export interface TrainingPosition {
  readonly step: number;
  /** Whatever else the run needs, such as its place in the data. */
  readonly metadata: Readonly<Record<string, string>>;
}

/**
 * Saves the variables, the optimizer, the step and the random state as they are now, so training may go on at once.
 * A failure leaves the last checkpoint as it was.
 */
export function saveCheckpoint(
  destination: string | URL,
  state: TrainingState & Partial<TrainingPosition>,
  options?: SaveOptions | null,
): Promise<void> {
  return checkingAsync('saveCheckpoint', async () => {
    const [place, task] = [placeOf(destination), savingTask(options)];
    const given = optionsOf(state, ['variables', 'optimizer', 'step', 'metadata']);
    const variables = variablesOf(given.variables);
    const named = new Set(variables.values());
    const tensors = new Map<string, Tensor>(variables);
    const optimizers = [...optimizersOf(given.optimizer)].map(([name, optimizer], index) => {
      const { method, slots, counters } = optimizer.state;
      const stranger = [...slots.keys()].find((variable) => !named.has(variable));
      if (stranger)
        throw invalid(
          `the optimizer has state for ${stranger.name ?? `a ${stranger.toString()}`}, which is not among the variables`,
        );
      for (const [path, variable] of variables)
        slots.get(variable)?.forEach((slot, i) => tensors.set(stateName(index, method.slots, i, path), slot));
      if (counters.length > 0) tensors.set(counterName(index), counters[0]);
      return {
        name,
        method: method.name,
        slots: method.slots,
        learningRate: Number.isNaN(optimizer.learningRate) ? undefined : optimizer.learningRate,
      };
    });
    const progress: Progress = {
      step: integerOf('step', given.step ?? 0, 0),
      random: { key: draws.stream.key!, call: draws.stream.call },
      optimizers,
      metadata: metadataOf(given.metadata ?? {}),
    };
    const snapshot = snapshotOf(tensors);
    try {
      await writeFiles(place, [trainingFile(snapshot, progress)], task);
    } finally {
      dispose(snapshot);
    }
  });
}
