// What a storage plug-in implements.

/** What lies at a path. */
export interface FileInfo {
  readonly kind: 'file' | 'folder';
  /** In bytes; 0 for a folder. */
  readonly size: number;
}

/** A file that is open for reading. */
export interface StoredFile {
  readonly size: number;
  /** The bytes from `start` up to `end`, in chunks of any size. A chunk may be reused once the next is asked for. */
  read(start: number, end: number): AsyncIterable<Uint8Array>;
  close?(): Promise<void> | void;
}

export interface OpenOptions {
  readonly signal?: AbortSignal;
  /** The `headers` of the load. */
  readonly headers?: Readonly<Record<string, string>>;
}

/**
 * The storage behind a URI scheme. A path is what follows `scheme://`, normalised, and the root is `''`.
 * A method that is left out gives `UNIMPLEMENTED`. With `stat`, Gradwire checks the kinds of a path and its
 * parents before it calls any other. Without `mkdir`, a file needs no folder.
 */
export interface StorageBackend {
  /** Gives `undefined` where there is nothing. */
  stat?(path: string): Promise<FileInfo | undefined>;
  open?(path: string, options: OpenOptions): Promise<Blob | StoredFile>;
  /** Replaces the file as one step. If `chunks` throws, the old file must stay. */
  write?(path: string, chunks: AsyncIterable<Uint8Array>): Promise<void>;
  /** The names in a folder. */
  list?(path: string): Promise<string[]>;
  mkdir?(path: string): Promise<void>;
  /** Removes a file or an empty folder. */
  remove?(path: string): Promise<void>;
  /** Moves a file, over any file at `to`. */
  rename?(from: string, to: string): Promise<void>;
}

/** What Gradwire's own storages can do beyond a plug-in. */
export interface Backend extends StorageBackend {
  /** Whether it belongs to one origin in one browser, which may evict it. */
  readonly isInBrowser?: boolean;
  /** The same storage, on which what is made can be read by its owner alone. */
  readonly ownerOnly?: Backend;
  /** When the file was last written to, in milliseconds since 1970. */
  modifiedAt?(path: string): Promise<number>;
}

export const METHODS = ['stat', 'open', 'write', 'list', 'mkdir', 'remove', 'rename'] as const;
