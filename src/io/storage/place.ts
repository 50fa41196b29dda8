// A path on one storage, and the way from it to others.

import { invalid } from '../../protocol/status.js';
import { aboutFile, quoted, storageError, unsupported } from '../errors.js';
import type { Backend, StorageBackend } from './backend.js';

type Method = keyof StorageBackend;
type After<Args> = Args extends [string, ...infer Rest] ? Rest : never;

/** Resolves `.`, `..` and doubled slashes. Gives `undefined` if the path climbs above its start. */
function normalised(path: string): string | undefined {
  const names: string[] = [];
  for (const name of path.split('/')) {
    if (name !== '..') {
      if (name !== '' && name !== '.') names.push(name);
    } else if (names.pop() === undefined) return undefined;
  }
  return names.join('/');
}

export class Place {
  readonly path: string;

  constructor(
    readonly backend: Backend,
    /** What precedes the path in its name. */
    readonly root: string,
    path: string,
  ) {
    const normal = normalised(path);
    if (normal === undefined) throw invalid(`${root}${path} leads above the root of its storage`);
    this.path = normal;
  }

  /** For messages. It leaves out a URL's query, which may hold a secret. */
  get name(): string {
    return this.root + this.path;
  }

  get baseName(): string {
    return this.path.slice(this.path.lastIndexOf('/') + 1);
  }

  /** The root is its own parent. */
  get parent(): Place {
    return new Place(this.backend, this.root, this.path.slice(0, this.path.lastIndexOf('/') + 1));
  }

  /** A file in this folder. Its name may come from another file, so it must not lead outside the folder. */
  inside(relative: string): Place {
    // Manifests that were written on Windows have backslashes.
    const path = normalised(relative.replaceAll('\\', '/'));
    if (!path || /^[\\/]|^[a-z][\w+.-]*:|\0/i.test(relative))
      throw invalid(`the name ${quoted(relative)} leads outside the folder`);
    return this.child(path);
  }

  child(name: string): Place {
    return new Place(this.backend, this.root, `${this.path}/${name}`);
  }

  withSuffix(suffix: string): Place {
    return new Place(this.backend, this.root, this.path + suffix);
  }

  /** Calls a method of the storage on this path, and names its errors. */
  async call<M extends Method>(
    method: M,
    ...args: After<Parameters<Required<StorageBackend>[M]>>
  ): Promise<Awaited<ReturnType<Required<StorageBackend>[M]>>> {
    try {
      const implementation = this.backend[method] as ((...args: unknown[]) => Promise<never>) | undefined;
      const hint = method === 'write' ? '. Use opfs://, indexeddb://, download://, or a path in Node' : '';
      if (!implementation) throw unsupported(`this storage cannot ${method}${hint}`);
      return await implementation.call(this.backend, this.path, ...args);
    } catch (error) {
      throw aboutFile(this.name, storageError(error));
    }
  }
}
