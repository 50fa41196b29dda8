// A run that outlasts a reload: a training checkpoint in IndexedDB.

import crc32 from 'crc-32';
import { restoreCheckpoint, saveCheckpoint } from 'gradwire/io';
import { PIXELS, type Dataset } from './dataset.js';
import type { Progress, Trainer } from './training.js';

export interface Report extends Progress {
  /** The time spent training so far. */
  readonly seconds: number;
}

/** Each data set has its own save. Its labels and first images tell it apart. */
export function saveNameOf({ train, test }: Dataset): string {
  const parts = [train.labels, test.labels, train.pixels.subarray(0, 100 * PIXELS)];
  const checksum = parts.reduce((sum, bytes) => crc32.buf(bytes, sum), 0);
  return `${checksum >>> 0}.safetensors`;
}

export function save(
  uri: string,
  { model, optimizer, step, recipe }: Trainer,
  reports: readonly Report[],
): Promise<void> {
  const metadata = { recipe: JSON.stringify(recipe), reports: JSON.stringify(reports) };
  return saveCheckpoint(uri, { variables: model.parameters(), optimizer, step, metadata });
}

/** Puts the trainer where the save left it, and gives the reports up to there. */
export async function restore(uri: string, trainer: Trainer): Promise<Report[]> {
  const { model, optimizer, recipe } = trainer;
  const saved = await restoreCheckpoint(uri, { variables: model.parameters(), optimizer });
  if (saved.metadata.recipe !== JSON.stringify(recipe))
    throw new Error(`It was trained with other settings: ${saved.metadata.recipe}`);
  trainer.step = saved.step;
  return JSON.parse(saved.metadata.reports) as Report[];
}
