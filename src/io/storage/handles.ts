// Storage under a directory handle: `opfs://`, and a folder that the user picked.

import { GradwireError } from '../../protocol/status.js';
import type { Backend } from './backend.js';
import type { Chunks } from './chunks.js';
import { partialName, withClaim } from './claims.js';

/** What browsers have and TypeScript's DOM types lack. */
type Folder = FileSystemDirectoryHandle & { keys(): AsyncIterable<string> };
type Movable = FileSystemFileHandle & {
  move(folder: FileSystemDirectoryHandle, name: string): Promise<void>;
};

/** The browser writes beside the file, and swaps the two at `close`. */
async function replace(file: FileSystemFileHandle, chunks: Chunks): Promise<void> {
  const writable = await file.createWritable();
  try {
    for await (const chunk of chunks) await writable.write(chunk as Uint8Array<ArrayBuffer>);
    await writable.close();
  } catch (error) {
    await writable.abort().catch(() => {});
    throw error;
  }
}

export function handleBackend(root: () => Promise<FileSystemDirectoryHandle>): Backend {
  const folderAt = async (names: readonly string[]): Promise<Folder> => {
    let folder = await root();
    for (const name of names) if (name) folder = await folder.getDirectoryHandle(name);
    return folder as Folder;
  };
  const split = async (path: string): Promise<[Folder, string]> => {
    const names = path.split('/');
    return [await folderAt(names.slice(0, -1)), names[names.length - 1]];
  };
  const fileAt = (path: string): Promise<FileSystemFileHandle> =>
    split(path).then(([folder, name]) => folder.getFileHandle(name));
  const ifThere = <T>(lookup: Promise<T>): Promise<T | undefined> =>
    lookup.catch((error: Error) => {
      if (error.name === 'NotFoundError' || error.name === 'TypeMismatchError') return undefined;
      throw error;
    });

  return {
    async stat(path) {
      const file = await ifThere(fileAt(path));
      if (file) return { kind: 'file', size: (await file.getFile()).size };
      return (await ifThere(folderAt(path.split('/')))) && { kind: 'folder', size: 0 };
    },
    open: async (path) => (await fileAt(path)).getFile(),
    async write(path, chunks) {
      const [folder, name] = await split(path);
      const existing = await ifThere(folder.getFileHandle(name));
      if (existing) return replace(existing, chunks);
      // A new file would be there, and empty, from the start.
      await withClaim(async (claim) => {
        const partial = await folder.getFileHandle(partialName(claim), { create: true });
        try {
          await replace(partial, chunks);
          await (partial as Movable).move(folder, name);
        } catch (error) {
          await folder.removeEntry(partialName(claim)).catch(() => {});
          throw error;
        }
      });
    },
    async list(path) {
      const names = [];
      for await (const name of (await folderAt(path.split('/'))).keys()) names.push(name);
      return names;
    },
    async mkdir(path) {
      const [folder, name] = await split(path);
      await folder.getDirectoryHandle(name, { create: true });
    },
    remove: (path) => split(path).then(([folder, name]) => folder.removeEntry(name)),
    rename: async (from, to) => ((await fileAt(from)) as Movable).move(...(await split(to))),
  };
}

function originFolder(): Promise<FileSystemDirectoryHandle> {
  if (globalThis.navigator?.storage) return navigator.storage.getDirectory();
  throw new GradwireError('UNAVAILABLE', 'OPFS needs a browser, and a page on https or localhost');
}

export const opfs: Backend = { ...handleBackend(originFolder), isInBrowser: true };
