// The rules that hold on every storage, so that a plug-in need only move bytes.

import { GradwireError, type StatusCode } from '../../protocol/status.js';
import { aboutFile, hasCode } from '../errors.js';
import { InputFile } from '../input-file.js';
import type { FileInfo, OpenOptions } from './backend.js';
import { blobFile, chunksOf, isBlob, type Chunks } from './chunks.js';
import type { Place } from './place.js';

const refusal = (place: Place, code: StatusCode, cause: string): GradwireError =>
  aboutFile(place.name, new GradwireError(code, cause));

export async function stat(place: Place): Promise<FileInfo | undefined> {
  return place.path === '' && place.backend.stat ? { kind: 'folder', size: 0 } : place.call('stat');
}

async function checkNotUnderFile(place: Place): Promise<void> {
  let above = place.parent;
  let info: FileInfo | undefined;
  while (!(info = await stat(above))) above = above.parent;
  if (info.kind === 'file')
    throw refusal(place, 'FAILED_PRECONDITION', `${above.name} is a file, not a folder`);
}

async function checkKind(place: Place, kind: FileInfo['kind']): Promise<void> {
  if (!place.backend.stat) return;
  const info = await stat(place);
  if (info?.kind === kind) return;
  if (info) throw refusal(place, 'FAILED_PRECONDITION', `it is a ${info.kind}, not a ${kind}`);
  await checkNotUnderFile(place);
  throw refusal(place, 'NOT_FOUND', `there is no such ${kind}`);
}

export async function checkWritable(place: Place): Promise<void> {
  if (!place.backend.stat) return;
  if (place.backend.mkdir) await checkKind(place.parent, 'folder');
  if ((await stat(place))?.kind === 'folder')
    throw refusal(place, 'FAILED_PRECONDITION', 'it is a folder, not a file');
}

/** Messages call the file `name`. */
export async function open(place: Place, options: OpenOptions = {}, name = place.name): Promise<InputFile> {
  await checkKind(place, 'file');
  const opened = await place.call('open', options);
  return new InputFile(name, isBlob(opened) ? blobFile(opened) : opened);
}

export async function write(place: Place, chunks: Chunks): Promise<void> {
  await checkWritable(place);
  await place.call('write', chunks);
}

export async function list(place: Place): Promise<string[]> {
  await checkKind(place, 'folder');
  return (await place.call('list')).toSorted();
}

export async function mkdir(place: Place): Promise<void> {
  if (place.backend.stat) {
    await checkKind(place.parent, 'folder');
    if (await stat(place)) throw refusal(place, 'ALREADY_EXISTS', 'it exists already');
  }
  await place.call('mkdir');
}

export async function mkdirWithParents(place: Place): Promise<void> {
  if (await stat(place)) return checkKind(place, 'folder');
  await mkdirWithParents(place.parent);
  await place.call('mkdir').catch((error) => {
    // Another save got there first.
    if (!hasCode(error, 'ALREADY_EXISTS')) throw error;
  });
}

export async function remove(place: Place): Promise<void> {
  await checkKind(place, 'file');
  await place.call('remove');
}

export async function removeFolder(place: Place, isRecursive: boolean): Promise<void> {
  const names = await list(place);
  if (place.path === '') throw refusal(place, 'FAILED_PRECONDITION', 'the root cannot be removed');
  if (names.length > 0 && !isRecursive)
    throw refusal(place, 'FAILED_PRECONDITION', 'the folder is not empty');
  for (const name of names) {
    const child = place.child(name);
    // A folder is entered only if removing it fails, so that the target of a link is never removed.
    await child.call('remove').catch(() => removeFolder(child, true));
  }
  await place.call('remove');
}

export async function withFile<T>(
  place: Place,
  options: OpenOptions,
  work: (file: InputFile) => Promise<T>,
): Promise<T> {
  const file = await open(place, options);
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}

/** Gives `undefined` where there is no file, or where a storage without `stat` cannot open one. */
export async function readText(place: Place): Promise<string | undefined> {
  const read = (): Promise<string> =>
    withFile(place, {}, async (file) => new TextDecoder().decode(await file.header()));
  if (!place.backend.stat) return read().catch(() => undefined);
  return (await exists(place)) ? read() : undefined;
}

export const writeText = (place: Place, text: string): Promise<void> =>
  write(place, chunksOf(new TextEncoder().encode(text)));

/** Whether a file is there. A storage without `stat` is asked to open it. */
export async function exists(place: Place): Promise<boolean> {
  if (place.backend.stat) return (await stat(place))?.kind === 'file';
  return withFile(place, {}, async () => true).catch(() => false);
}

export const copy = (from: Place, to: Place, options: OpenOptions = {}): Promise<void> =>
  withFile(from, options, (file) => write(to, file.copies()));

export async function rename(from: Place, to: Place): Promise<void> {
  await checkKind(from, 'file');
  await checkWritable(to);
  if (from.backend === to.backend && from.path === to.path) return;
  if (from.backend === to.backend && from.backend.rename) return from.call('rename', to.path);
  if (!from.backend.remove) throw refusal(from, 'UNIMPLEMENTED', 'this storage cannot rename');
  await copy(from, to);
  await from.call('remove');
}
