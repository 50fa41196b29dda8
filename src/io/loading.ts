// One load: its options, the files that it has opened, and its cache.

import { checkingAsync } from '../core/naming-errors.js';
import { integerOf, optionsOf } from '../protocol/arguments.js';
import { invalid, show } from '../protocol/status.js';
import { Cache } from './cache/cache.js';
import { aboutFile, checkNotCancelled, hasCode, inFile, storageError, tooLarge } from './errors.js';
import { find, type FileSearch } from './finding.js';
import { HEAD_BYTES, HttpBackend, openUrl, type FetchOptions } from './http/backend.js';
import { OneVersion, type ServedFile } from './http/one-version.js';
import type { RequestOptions } from './http/request.js';
import { transientOf } from './http/retry.js';
import { InputFile } from './input-file.js';
import { host, isUri, placeOf } from './schemes.js';
import type { Chunks } from './storage/chunks.js';
import { openNewest } from './storage/file-sets.js';
import { placeOfPicked, type Picked } from './storage/picked.js';
import type { Place } from './storage/place.js';
import { Task, TASK_OPTIONS, type TaskOptions } from './task.js';
import { isHtmlPageError, placeholderFileError } from './wrong-files.js';

export type { FileSearch };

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
  /** The most that the cache's folder may hold, by default 10 GiB. What has been unused for longest goes first. */
  readonly maxCacheBytes?: number;
  /** The most that the tensors or a download may take. It is 4 GiB, or 1 GiB for what an archive unpacks to. */
  readonly maxBytes?: number;
}

export const LOAD_OPTIONS = [...TASK_OPTIONS, 'headers', 'cache', 'maxCacheBytes', 'maxBytes'] as const;

const MAX_BYTES = 2 ** 32;
const MAX_UNPACKED_BYTES = 2 ** 30;
const MAX_CACHE_BYTES = 10 * 2 ** 30;

/** A file may name thousands of others. */
const OPENED_AT_ONCE = 6;

/** For a file that is not there, a bucket may deny access, and a single-page app's server sends its page. */
const meansMissing = (error: unknown, isServed: boolean): boolean =>
  hasCode(error, 'NOT_FOUND') ||
  (isServed && (hasCode(error, 'PERMISSION_DENIED') || isHtmlPageError(error)));

export class Loading extends Task {
  readonly maxBytes: number;
  readonly maxUnpackedBytes: number;
  /** Whether every tensor will be read, so that an archive is best downloaded whole. */
  wantsAll = false;
  readonly #requestOptions: RequestOptions;
  readonly #cache: Cache | undefined;
  readonly #oneVersion: OneVersion;
  readonly #opened = new Map<string, Promise<InputFile>>();
  readonly #lanes: Promise<unknown>[] = [];
  /** Ends the requests that are still under way when the load ends. */
  readonly #requests = new AbortController();
  readonly #cancel = (): void => this.#requests.abort(this.signal?.reason);
  #turn = 0;
  #stated = 0;

  constructor(options: LoadOptions | null | undefined) {
    const {
      headers,
      cache = false,
      maxCacheBytes = MAX_CACHE_BYTES,
      maxBytes,
      ...rest
    } = optionsOf(options, LOAD_OPTIONS);
    super(rest);
    if (maxBytes !== undefined && maxBytes !== Infinity) integerOf('maxBytes', maxBytes, 0);
    if (maxCacheBytes !== Infinity) integerOf('maxCacheBytes', maxCacheBytes, 0);
    if (typeof cache !== 'boolean' && !isUri(cache))
      throw invalid(`cache must be true or the URI of a folder, not ${show(cache)}`);
    [this.maxBytes, this.maxUnpackedBytes] = [maxBytes ?? MAX_BYTES, maxBytes ?? MAX_UNPACKED_BYTES];
    this.#requestOptions = {
      signal: this.#requests.signal,
      headers: headers ? Object.fromEntries(new Headers(headers)) : {},
      isUnstored: Boolean(cache),
    };
    const start = Date.now();
    this.#cache = cache
      ? new Cache(placeOf(cache === true ? host.cache : cache), maxCacheBytes, start)
      : undefined;
    this.#oneVersion = new OneVersion(this.#requestOptions, start);
    this.signal?.addEventListener('abort', this.#cancel);
  }

  checkSize(what: string, bytes: number, limit = this.maxBytes): void {
    if (bytes > limit)
      throw tooLarge(`${what} ${bytes} bytes, past the limit of ${limit}. Raise maxBytes to allow it`);
  }

  async find(source: Source, wanted: FileSearch): Promise<InputFile[]> {
    const place = isUri(source) ? placeOf(source) : await placeOfPicked(source);
    return find(place, wanted, (each, isGuess) => this.#open(each, isGuess), this.#requests.signal);
  }

  /** Runs a stage of the load. Any failure after an abort is reported as `CANCELLED`. */
  async attempt<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      checkNotCancelled(this.#requests.signal);
      if (hasCode(error, 'DATA_LOSS') || hasCode(error, 'OUT_OF_RANGE')) await this.#cache?.dropAll();
      throw error;
    }
  }

  /** Fails if the files that have been opened are not of one version. */
  checkOneVersion(): Promise<void> {
    return this.#oneVersion.check();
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
    await this.#cache?.close();
  }

  #open(place: Place, isGuess = false): Promise<InputFile> {
    let file = this.#opened.get(place.path);
    if (!file) {
      const lane = this.#turn++ % OPENED_AT_ONCE;
      file = Promise.resolve(this.#lanes[lane]).then(() => this.#openChecked(place, isGuess));
      this.#opened.set(place.path, file);
      // A failure is forgotten, since a lazy reader may try again.
      this.#lanes[lane] = file.catch(() => this.#opened.delete(place.path));
    }
    return file;
  }

  async #fetch(name: string, url: string, options: FetchOptions): Promise<ServedFile> {
    try {
      return (await this.#cache?.open(url, options)) ?? (await openUrl(url, options));
    } catch (error) {
      throw aboutFile(name, storageError(error));
    }
  }

  async #openChecked(place: Place, isGuess: boolean): Promise<InputFile> {
    checkNotCancelled(this.#requests.signal);
    let isCounted = false;
    const watch: FetchOptions['watch'] = (chunks, length) => (
      (isCounted = true),
      this.#counted(chunks, length)
    );
    const wantsWhole = this.wantsAll && /\.npz$/i.test(place.path);
    const options: FetchOptions = { ...this.#requestOptions, watch, wantsWhole, isGuess };
    const { backend, name, path } = place;
    const served =
      backend instanceof HttpBackend ? await this.#fetch(name, backend.urlOf(path), options) : undefined;
    const file = served ? new InputFile(name, served.file) : await openNewest(place, options);
    try {
      file.head = await file.bytes(0, Math.min(file.size, HEAD_BYTES));
      const problem = placeholderFileError(file.head);
      if (problem) throw aboutFile(file.name, problem);
    } catch (error) {
      await file.close();
      await served?.drop?.();
      throw error;
    }
    if (served) this.#oneVersion.add(name, served);
    file.isCounted = isCounted;
    file.sibling = (relativePath) => {
      // An index is not read again once it has been followed, so no read would notice a change to it.
      if (served) served.isCheckedByReads = false;
      return inFile(name, () => this.#open(place.parent.inside(relativePath)));
    };
    // A load that the cache serves has cached all that there was, so it need not wait for a server that is away.
    const isFromCache = served?.isConfirmed === false;
    file.siblingIfAny = (relativePath) =>
      this.#open(place.parent.inside(relativePath), isFromCache).catch((error) =>
        meansMissing(error, served !== undefined) || (isFromCache && transientOf(error))
          ? undefined
          : Promise.reject(error),
      );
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
      await this.yieldIfDue();
    }
  }
}

/** Runs `work` on the file that `source` leads to, and closes whatever it opens. Errors get `name`, and a file's. */
export function load<T>(
  name: string,
  source: Source,
  options: LoadOptions | null | undefined,
  wanted: FileSearch,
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
