// `files`: plain file operations by URI, with the same rules and status codes on every storage.

import { checkingAsync } from '../core/naming-errors.js';
import { optionsOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { placeOf } from './schemes.js';
import type { FileInfo, OpenOptions } from './storage/backend.js';
import { blobChunks, bytesOf, chunksOf, isBlob, isBytes, type Chunks } from './storage/chunks.js';
import { glob as matching } from './storage/glob.js';
import { removeLeftovers } from './storage/leftovers.js';
import * as operations from './storage/operations.js';
import { askToPersist } from './storage/persistence.js';
import type { FileData } from './storage/picked.js';
import type { Place } from './storage/place.js';

export interface FolderOptions {
  readonly recursive?: boolean;
}

const isRecursive = (options?: FolderOptions | null): boolean =>
  Boolean(optionsOf(options, ['recursive']).recursive);

const openOptionsOf = (options?: OpenOptions | null): OpenOptions =>
  optionsOf(options, ['signal', 'headers']);

function contentsOf(data: FileData | string): Chunks {
  if (typeof data === 'string') return chunksOf(new TextEncoder().encode(data));
  if (isBlob(data)) return blobChunks(data);
  if (isBytes(data)) return chunksOf(new Uint8Array(bytesOf(data)));
  throw invalid(`expected text, bytes or a Blob, not ${show(data)}`);
}

async function writing(place: Place, work: (place: Place) => Promise<void>): Promise<void> {
  await removeLeftovers(place.parent);
  await work(place);
  askToPersist(place);
}

/** What lies at the URI, or `undefined`. */
export const stat = (uri: string | URL): Promise<FileInfo | undefined> =>
  checkingAsync('files.stat', () => operations.stat(placeOf(uri)));

export const read = (uri: string | URL, options?: OpenOptions | null): Promise<Uint8Array<ArrayBuffer>> =>
  checkingAsync('files.read', () =>
    operations.withFile(placeOf(uri), openOptionsOf(options), (file) => file.bytes()),
  );

/** Replaces the file as one step. Its folder must exist. */
export const write = (uri: string | URL, data: FileData | string): Promise<void> =>
  checkingAsync('files.write', () => {
    const chunks = contentsOf(data);
    return writing(placeOf(uri), (place) => operations.write(place, chunks));
  });

/** The names in a folder, sorted. */
export const list = (uri: string | URL): Promise<string[]> =>
  checkingAsync('files.list', () => operations.list(placeOf(uri)));

/** The URIs that match a pattern with `*`, `?` and `[...]`, sorted. */
export const glob = (pattern: string): Promise<string[]> =>
  checkingAsync('files.glob', async () => (await matching(placeOf(pattern))).map(({ name }) => name));

/** With `recursive` it makes the parents too, and the folder may exist. */
export const mkdir = (uri: string | URL, options?: FolderOptions | null): Promise<void> =>
  checkingAsync('files.mkdir', () =>
    (isRecursive(options) ? operations.mkdirWithParents : operations.mkdir)(placeOf(uri)),
  );

/** Removes a file. */
export const remove = (uri: string | URL): Promise<void> =>
  checkingAsync('files.remove', () => operations.remove(placeOf(uri)));

/** Removes an empty folder, or with `recursive` any folder. */
export const rmdir = (uri: string | URL, options?: FolderOptions | null): Promise<void> =>
  checkingAsync('files.rmdir', () => operations.removeFolder(placeOf(uri), isRecursive(options)));

/** Copies a file, between storages too. */
export const copy = (from: string | URL, to: string | URL, options?: OpenOptions | null): Promise<void> =>
  checkingAsync('files.copy', () =>
    writing(placeOf(to), (place) => operations.copy(placeOf(from), place, openOptionsOf(options))),
  );

/** Moves a file, over any file at `to`. */
export const rename = (from: string | URL, to: string | URL): Promise<void> =>
  checkingAsync('files.rename', () =>
    writing(placeOf(to), (place) => operations.rename(placeOf(from), place)),
  );
