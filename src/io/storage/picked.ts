// Makes a storage of what a program holds: bytes, Blobs, and the files that a user picked or dropped.

import { GradwireError, invalid, show } from '../../protocol/status.js';
import type { StorageBackend, StoredFile } from './backend.js';
import { blobFile, bytesFile, bytesOf, isBlob, isBytes } from './chunks.js';
import { handleBackend } from './handles.js';
import { Place } from './place.js';

/** The contents of one file. */
export type FileData = Blob | ArrayBufferLike | ArrayBufferView;

export type Picked =
  | FileData
  | readonly (Blob | FileSystemHandle)[]
  | FileList
  | FileSystemHandle
  | DataTransfer
  | { readonly [path: string]: FileData };

type Named = readonly [path: string, file: StoredFile];

/** What messages call bytes that came without a name. */
export const UNNAMED = 'the data';

const baseOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

function storedOf(data: unknown): StoredFile {
  if (isBlob(data)) return blobFile(data);
  if (isBytes(data)) return bytesFile(bytesOf(data));
  throw invalid(`expected a URI, bytes, a Blob or files, not ${show(data)}`);
}

function namedOf(data: unknown, index = 0): Named {
  const { name, webkitRelativePath } = Object(data) as Partial<File>;
  return [webkitRelativePath || name || (index === 0 ? UNNAMED : `${UNNAMED} ${index}`), storedOf(data)];
}

function backendOf(files: ReadonlyMap<string, StoredFile>): StorageBackend {
  const below = (path: string): string[] =>
    [...files.keys()].filter((key) => key.startsWith(path && `${path}/`));
  /** A file picker gives no folders, so a file without a folder matches its name in any folder. */
  const fileAt = (path: string): StoredFile | undefined => files.get(path) ?? files.get(baseOf(path));
  return {
    async open(path) {
      const file = fileAt(path);
      if (!file) throw new GradwireError('NOT_FOUND', 'it is not among the files that were given');
      return file;
    },
    list: async (path) => [
      ...new Set(below(path).map((key) => key.slice(path ? path.length + 1 : 0).split('/')[0])),
    ],
  };
}

/** One file is a place of its own, and several are the folder that holds them all. */
function placeOfAll(named: readonly Named[]): Place {
  const files = new Map(named.map(([path, file]) => [new Place({}, '', path).path, file]));
  if (files.size === 0) throw invalid('no files were given');
  if (files.size < named.length) throw invalid('two of the files have the same name');
  const paths = [...files.keys()];
  let place = new Place(backendOf(files), '', paths[0]);
  if (paths.length === 1) return place;
  while (place.path && !paths.every((path) => path.startsWith(`${place.path}/`))) place = place.parent;
  return place;
}

async function filesOfEntry(entry: FileSystemEntry): Promise<Named[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) =>
      (entry as FileSystemFileEntry).file(resolve, reject),
    );
    return [[entry.fullPath, blobFile(file)]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Named[] = [];
  // A folder is listed a hundred entries at a time.
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (entries.length === 0) return found;
    for (const child of entries) found.push(...(await filesOfEntry(child)));
  }
}

/** A drop's items are gone after its event, so they are taken before anything is awaited. */
async function filesOfDrop({ items }: DataTransfer): Promise<Named[]> {
  const taken = Array.from(items)
    .filter(({ kind }) => kind === 'file')
    .map((item) => [item.webkitGetAsEntry(), item.getAsFile()] as const);
  const lists = taken.map(async ([entry, file]) =>
    entry?.isDirectory ? filesOfEntry(entry) : [namedOf(file)],
  );
  return (await Promise.all(lists)).flat();
}

const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice('[object '.length, -1);

export async function placeOfPicked(picked: Picked): Promise<Place> {
  const kind = kindOf(picked);
  if (kind === 'DataTransfer') return placeOfAll(await filesOfDrop(picked as DataTransfer));
  if (kind === 'FileSystemDirectoryHandle') {
    const folder = picked as FileSystemDirectoryHandle;
    return new Place(
      handleBackend(async () => folder),
      `${folder.name}/`,
      '',
    );
  }
  if (kind === 'Object')
    return placeOfAll(Object.entries(picked).map(([path, data]) => [path, storedOf(data)]));
  const items = kind === 'Array' || kind === 'FileList' ? Array.from(picked as ArrayLike<unknown>) : [picked];
  const contents = items.map(async (item) =>
    kindOf(item) === 'FileSystemFileHandle' ? (item as FileSystemFileHandle).getFile() : item,
  );
  return placeOfAll((await Promise.all(contents)).map(namedOf));
}
