// Writes files so that a failure halfway leaves what was there before.

import { optionsOf } from '../core/arguments.js';
import { checkNotCancelled } from './errors.js';
import { chunksOf, type Chunks } from './storage/chunks.js';
import { checkWritable, mkdirWithParents, write } from './storage/operations.js';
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
      await task.breathe();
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
  // Each write is atomic, but a set of files must be whole before any takes an old one's place.
  const isStaged = files.length > 1 && backend.rename;
  const stage = `${Math.random().toString(36).slice(2)}.partial`;
  const targets = places.map((place) =>
    isStaged ? place.parent.child(`.${place.baseName}.${stage}`) : place,
  );
  try {
    for (const [i, file] of files.entries()) await write(targets[i], paced(file.contents(), task));
    if (isStaged) for (const [i, target] of targets.entries()) await target.call('rename', places[i].path);
  } catch (error) {
    if (isStaged) await Promise.allSettled(targets.map((target) => target.call('remove')));
    throw error;
  }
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
