// One load: its options, the files that it has opened, and its cache.

import { integerOf, optionsOf } from '../core/arguments.js';
import { checkingAsync } from '../core/op.js';
import { invalid, show } from '../protocol/status.js';
import { aboutFile, checkNotCancelled, hasCode, inFile, storageError, tooLarge } from './errors.js';
import { find, type Wanted } from './finding.js';
import { standInError } from './foreign.js';
import { InputFile } from './input-file.js';
import { Cache } from './storage/cache.js';
import type { Chunks } from './storage/chunks.js';
import { HEAD_BYTES, HttpBackend, type FetchOptions } from './storage/http.js';
import { open } from './storage/operations.js';
import { placeOfPicked, type Picked } from './storage/picked.js';
import type { Place } from './storage/place.js';
import { host, isUri, placeOf } from './storage/schemes.js';
import { Task, TASK_OPTIONS, type TaskOptions } from './task.js';

export type { Wanted };

/**
 * A URI, a URL relative to the page, or a path in Node; bytes or a Blob; files or a folder that a user picked or
 * dropped; or an object of such data by path.
 */
export type Source = string | URL | Picked;

export interface LoadOptions extends TaskOptions {
  /** Sent with every request. */
  readonly headers?: Readonly<Record<string, string>> | Headers;
  /** Keeps what is downloaded, in the folder at this URI. `true` chooses one. */
  readonly cache?: boolean | string;
  /** The most that the tensors or a download may take. It is 4 GiB, or 1 GiB for what an archive unpacks to. */
  readonly maxBytes?: number;
}

export const LOAD_OPTIONS = [...TASK_OPTIONS, 'headers', 'cache', 'maxBytes'] as const;

const MAX_BYTES = 2 ** 32;
const MAX_UNPACKED_BYTES = 2 ** 30;

/** A file may name thousands of others. */
const OPENED_AT_ONCE = 6;

export class Loading extends Task {
  readonly maxBytes: number;
  readonly maxUnpackedBytes: number;
  /** Whether every tensor will be read, so that an archive is best downloaded whole. */
  wantsAll = false;
  readonly #headers: Record<string, string>;
  readonly #cache: Cache | undefined;
  readonly #opened = new Map<string, Promise<InputFile>>();
  readonly #lanes: Promise<unknown>[] = [];
  /** Ends the requests that are still under way when the load ends. */
  readonly #requests = new AbortController();
  readonly #cancel = (): void => this.#requests.abort(this.signal?.reason);
  #turn = 0;
  #stated = 0;

  constructor(options: LoadOptions | null | undefined) {
    const { headers, cache = false, maxBytes, ...rest } = optionsOf(options, LOAD_OPTIONS);
    super(rest);
    if (maxBytes !== undefined && maxBytes !== Infinity) integerOf('maxBytes', maxBytes, 0);
    if (typeof cache !== 'boolean' && !isUri(cache))
      throw invalid(`cache must be true or the URI of a folder, not ${show(cache)}`);
    [this.maxBytes, this.maxUnpackedBytes] = [maxBytes ?? MAX_BYTES, maxBytes ?? MAX_UNPACKED_BYTES];
    this.#headers = headers ? Object.fromEntries(new Headers(headers)) : {};
    this.#cache = cache ? new Cache(placeOf(cache === true ? host.cache : cache)) : undefined;
    this.signal?.addEventListener('abort', this.#cancel);
  }

  checkSize(what: string, bytes: number, limit = this.maxBytes): void {
    if (bytes > limit)
      throw tooLarge(`${what} ${bytes} bytes, past the limit of ${limit}. Raise maxBytes to allow it`);
  }

  async find(source: Source, wanted: Wanted): Promise<InputFile[]> {
    const place = isUri(source) ? placeOf(source) : await placeOfPicked(source);
    return find(place, wanted, (each) => this.#open(each));
  }

  /** Runs a stage of the load. Whatever fails after an abort is reported as that. */
  async attempt<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      checkNotCancelled(this.#requests.signal);
      if (hasCode(error, 'DATA_LOSS') || hasCode(error, 'OUT_OF_RANGE')) await this.#cache?.evict();
      throw error;
    }
  }

  async keepDownloads(): Promise<void> {
    await this.#cache?.keep();
  }

  async close(): Promise<void> {
    this.signal?.removeEventListener('abort', this.#cancel);
    this.#requests.abort('the files were closed');
    const files = [...this.#opened.values()];
    this.#opened.clear();
    const closing = Promise.allSettled(files.map(async (file) => (await file).close()));
    // A storage that ignores the signal must not hold up the rejection.
    if (!this.signal?.aborted) await closing;
  }

  #open(place: Place): Promise<InputFile> {
    let file = this.#opened.get(place.path);
    if (!file) {
      const lane = this.#turn++ % OPENED_AT_ONCE;
      file = Promise.resolve(this.#lanes[lane]).then(() => this.#openChecked(place));
      this.#opened.set(place.path, file);
      // A lazy reader may try again.
      this.#lanes[lane] = file.catch(() => this.#opened.delete(place.path));
    }
    return file;
  }

  async #openChecked(place: Place): Promise<InputFile> {
    const { signal } = this.#requests;
    checkNotCancelled(signal);
    let isCounted = false;
    const watch: FetchOptions['watch'] = (chunks, length) => (
      (isCounted = true),
      this.#counted(chunks, length)
    );
    const url = place.backend instanceof HttpBackend ? place.backend.urlOf(place.path) : undefined;
    const wantsWhole = this.wantsAll && /\.npz$/i.test(place.path);
    const options: FetchOptions = { signal, headers: this.#headers, watch, wantsWhole };
    const file =
      url && this.#cache
        ? await this.#cache.open(url, options).then(
            (stored) => new InputFile(place.name, stored),
            (error) => Promise.reject(aboutFile(place.name, storageError(error))),
          )
        : await open(place, options);
    try {
      file.head = await file.bytes(0, Math.min(file.size, HEAD_BYTES));
      const standIn = standInError(file.head);
      if (standIn) throw aboutFile(file.name, standIn);
    } catch (error) {
      if (url) this.#cache?.forget(url);
      await file.close();
      throw error;
    }
    file.isCounted = isCounted;
    file.sibling = (relativePath) => inFile(file.name, () => this.#open(place.parent.inside(relativePath)));
    return file;
  }

  async *#counted(chunks: Chunks, statedLength: number): Chunks {
    this.checkSize('the download has', statedLength);
    this.expect((this.#stated += statedLength));
    let size = 0;
    for await (const chunk of chunks) {
      this.checkSize('the download has over', (size += chunk.length));
      // More files may follow, so the end of one must not look like the end of all.
      this.advance(chunk.length, size === statedLength);
      yield chunk;
      await this.breathe();
    }
  }
}

/** Runs `work` on the file that `source` leads to, and closes whatever it opens. Errors get `name`, and a file's. */
export function load<T>(
  name: string,
  source: Source,
  options: LoadOptions | null | undefined,
  wanted: Wanted,
  work: (file: InputFile, loading: Loading) => Promise<T>,
): Promise<T> {
  return checkingAsync(name, async () => {
    const loading = new Loading(options);
    try {
      const result = await loading.attempt(async () => {
        const [file] = await loading.find(source, wanted);
        return inFile(file.name, () => work(file, loading));
      });
      await loading.keepDownloads();
      loading.finish();
      return result;
    } finally {
      await loading.close();
    }
  });
}
