// `mem://` and `indexeddb://`: a table of files by path, where replacing one is a single step.

import { createStore, del, get, keys, set, type UseStore } from 'idb-keyval';
import { GradwireError } from '../../protocol/status.js';
import type { Backend, StoredFile } from './backend.js';
import { blobFrom, memoryFile, type Chunks } from './chunks.js';

type Contents = Blob | StoredFile;
type Stored = Contents | 'folder';

interface Table {
  get(path: string): Promise<Stored | undefined> | Stored | undefined;
  set(path: string, value: Stored): unknown;
  delete(path: string): unknown;
  keys(): Promise<Iterable<string>> | Iterable<string>;
}

function tableBackend(table: Table, contentsFrom: (chunks: Chunks) => Promise<Contents>): Backend {
  const open = async (path: string): Promise<Contents> => {
    const stored = await table.get(path);
    if (typeof stored !== 'object') throw new GradwireError('NOT_FOUND', 'there is no such file');
    return stored;
  };
  const list = async (path: string): Promise<string[]> => {
    const prefix = path && `${path}/`;
    const below = [...(await table.keys())].filter((key) => key.startsWith(prefix));
    return below.map((key) => key.slice(prefix.length)).filter((name) => !name.includes('/'));
  };
  return {
    open,
    list,
    async stat(path) {
      const stored = await table.get(path);
      return (
        stored && (stored === 'folder' ? { kind: 'folder', size: 0 } : { kind: 'file', size: stored.size })
      );
    },
    write: async (path, chunks) => void (await table.set(path, await contentsFrom(chunks))),
    mkdir: async (path) => void (await table.set(path, 'folder')),
    async remove(path) {
      if ((await table.get(path)) === 'folder' && (await list(path)).length > 0)
        throw new GradwireError('FAILED_PRECONDITION', 'the folder is not empty');
      await table.delete(path);
    },
    async rename(from, to) {
      await table.set(to, await open(from));
      await table.delete(from);
    },
  };
}

export const memory = tableBackend(new Map<string, Stored>(), memoryFile);

let opened: UseStore | undefined;

/** These two names are part of the stored format. */
function database(): UseStore {
  if (!globalThis.indexedDB) throw new GradwireError('UNAVAILABLE', 'IndexedDB needs a browser');
  return (opened ??= createStore('gradwire', 'files'));
}

const store: Table = {
  get: (path) => get<Stored>(path, database()),
  set: (path, value) => set(path, value, database()),
  delete: (path) => del(path, database()),
  keys: () => keys<string>(database()),
};

export const indexedDb: Backend = { ...tableBackend(store, blobFrom), isInBrowser: true };
