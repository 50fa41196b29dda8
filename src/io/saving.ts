// Writes files so that a failure halfway leaves what was there before.

import { optionsOf } from '../protocol/arguments.js';
import { checkNotCancelled } from './errors.js';
import { chunksOf, type Chunks } from './storage/chunks.js';
import { replaceTogether } from './storage/file-sets.js';
import { removeLeftovers } from './storage/leftovers.js';
import { checkWritable, mkdirWithParents, write } from './storage/operations.js';
import { askToPersist } from './storage/persistence.js';
import type { Place } from './storage/place.js';
import { Task, TASK_OPTIONS, type TaskOptions } from './task.js';

export type SaveOptions = TaskOptions;

/** A file to be written. Its contents are asked for only after those of the files before it have ended. */
export interface OutputFile {
  /** What follows the destination: `''`, an ending such as `.index`, or a path such as `/variables/x`. */
  readonly suffix: string;
  /** For progress, so an estimate will do. */
  readonly size: number;
  contents(): Chunks;
}

export const savingTask = (options: SaveOptions | null | undefined): Task =>
  new Task(optionsOf(options, TASK_OPTIONS));

export async function* paced(chunks: Chunks, task: Task): Chunks {
  for await (const whole of chunks)
    for await (const chunk of chunksOf(whole)) {
      await task.yieldIfDue();
      yield chunk;
      task.advance(chunk.length);
    }
  checkNotCancelled(task.signal);
}

async function writeAll(destination: Place, files: readonly OutputFile[], task: Task): Promise<void> {
  const { backend } = destination;
  const places = files.map(({ suffix }) => destination.withSuffix(suffix));
  task.expect(files.reduce((total, { size }) => total + size, 0));
  for (const place of places) {
    if (backend.mkdir && backend.stat) await mkdirWithParents(place.parent);
    await checkWritable(place);
  }
  for (const folder of new Map(places.map(({ parent }) => [parent.path, parent])).values())
    await removeLeftovers(folder);
  const writeTo = async (targets: readonly Place[]): Promise<void> => {
    for (const [i, file] of files.entries()) await write(targets[i], paced(file.contents(), task));
  };
  await (files.length > 1 ? replaceTogether(places, writeTo) : writeTo(places));
  askToPersist(destination);
  task.finish();
}

const underWay = new Map<string, Promise<unknown>>();

/** Makes the folders too. Saves to one destination take turns, so the last to be called is the one that stays. */
export function writeFiles(destination: Place, files: readonly OutputFile[], task: Task): Promise<void> {
  const { name } = destination;
  const saved = Promise.resolve(underWay.get(name)).then(() => writeAll(destination, files, task));
  const ended: Promise<unknown> = saved
    .catch(() => {})
    .then(() => underWay.get(name) === ended && underWay.delete(name));
  underWay.set(name, ended);
  return saved;
}
