// A run that outlasts a reload: a training checkpoint in IndexedDB.

import crc32 from 'crc-32';
import * as gw from 'gradwire';
import { files, restoreCheckpoint, saveCheckpoint } from 'gradwire/io';
import { PIXELS, type Dataset } from './dataset.js';
import type { Progress, Trainer } from './training.js';

export interface Report extends Progress {
  /** The time spent training so far. */
  readonly seconds: number;
}

/** Each data set has its own save. Its labels and first images tell it apart. */
function uriOf({ train, test }: Dataset): string {
  const parts = [train.labels, test.labels, train.pixels.subarray(0, 100 * PIXELS)];
  const checksum = parts.reduce((sum, bytes) => crc32.buf(bytes, sum), 0);
  return `indexeddb://fashion-mnist/${checksum >>> 0}.safetensors`;
}

function ignoreNotFound(error: unknown): undefined {
  if (error instanceof gw.GradwireError && error.code === 'NOT_FOUND') return;
  throw error;
}

export function save(
  { model, optimizer, step, recipe, data }: Trainer,
  reports: readonly Report[],
): Promise<void> {
  const metadata = { recipe: JSON.stringify(recipe), reports: JSON.stringify(reports) };
  return saveCheckpoint(uriOf(data), { variables: model.parameters(), optimizer, step, metadata });
}

/** Puts the trainer where the save left it, and gives the reports up to there. */
export async function restore(trainer: Trainer): Promise<Report[] | undefined> {
  const { model, optimizer, recipe, data } = trainer;
  const state = { variables: model.parameters(), optimizer };
  const saved = await restoreCheckpoint(uriOf(data), state).catch(ignoreNotFound);
  if (!saved) return;
  if (saved.metadata.recipe !== JSON.stringify(recipe))
    throw new Error(`It was trained with other settings: ${saved.metadata.recipe}`);
  trainer.step = saved.step;
  return JSON.parse(saved.metadata.reports) as Report[];
}

export const forget = (data: Dataset): Promise<void> => files.remove(uriOf(data)).catch(ignoreNotFound);
