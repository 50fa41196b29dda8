// `http://` and `https://`: parts of a file by Range where the server allows, and else the whole of it.

import { GradwireError, invalid } from '../../protocol/status.js';
import { tooLarge } from '../errors.js';
import type { StorageBackend, StoredFile } from '../storage/backend.js';
import { blobFile, blobFrom, bytesFrom, memoryFile, type Chunks } from '../storage/chunks.js';
import { Place } from '../storage/place.js';
import { Download, type DownloadOptions } from './download.js';
import type { ServedFile } from './one-version.js';
import { RemoteFile } from './remote-file.js';
import { discard, isWhole, rangeOf, request } from './request.js';
import { retrying } from './retry.js';

/** Enough to tell a file's format. Many small files fit entirely. */
export const HEAD_BYTES = 1024;

const LARGEST_IN_MEMORY_BYTES = 2 ** 20;

/** What a load may ask of HTTP beyond what it asks of any storage. */
export interface FetchOptions extends DownloadOptions {
  readonly wantsWhole?: boolean;
  /** The name is one of several that are tried in turn, so the caller does the retries of its first request. */
  readonly isGuess?: boolean;
}

/** Where a large download lies while it is read. Node's entry replaces it. */
export const downloads = {
  hold: async (chunks: Chunks): Promise<StoredFile> => blobFile(await blobFrom(chunks)),
};

export const firstRequest = (options: FetchOptions, ask: () => Promise<Response>): Promise<Response> =>
  options.isGuess ? ask() : retrying(options.signal, ask);

async function downloadWhole(url: string, options: FetchOptions, response: Response): Promise<ServedFile> {
  const download = new Download(url, options, response);
  const { remote } = download;
  const { size = Infinity } = remote.version;
  const file = await download.into(size <= LARGEST_IN_MEMORY_BYTES ? memoryFile : downloads.hold);
  const served = { url, version: remote.version, isConfirmed: true };
  if (file) return { ...served, file };
  // With no room for the file, each read downloads it again and skips to its own part.
  if (remote.size === Infinity && download.received <= size) remote.size = size;
  if (remote.size < Infinity) return { ...served, file: remote, isCheckedByReads: true };
  const problem = `the download cannot be held: ${download.storageFailure!.message}`;
  throw tooLarge(`${problem}. Free some disk space, or serve the file with ranges`);
}

export async function openUrl(url: string, options: FetchOptions): Promise<ServedFile> {
  const asked = options.wantsWhole ? {} : { range: [0, HEAD_BYTES] as const };
  const first = await firstRequest(options, () => request(url, options, asked));
  if (isWhole(first) || options.wantsWhole) return downloadWhole(url, options, first);
  if (rangeOf(first)?.start !== 0) {
    discard(first);
    return openUrl(url, { ...options, wantsWhole: true });
  }
  const remote = new RemoteFile(url, options, first);
  const head = await bytesFrom(remote.read(0, HEAD_BYTES, first));
  async function* read(start: number, end: number): Chunks {
    if (start < head.length) yield head.subarray(start, end);
    yield* remote.read(Math.max(start, head.length), end);
  }
  const { size, version } = remote;
  return { url, file: { size, read }, version, isConfirmed: true, isCheckedByReads: size > head.length };
}

/** Text that is not UTF-8 stays as it is. */
const unescaped = (path: string): string =>
  path.replace(/(%[\da-f]{2})+/gi, (run) => {
    const text = new URLSearchParams(`=${run}`).get('') ?? run;
    return text.includes('\uFFFD') ? run : text;
  });

export class HttpBackend implements StorageBackend {
  readonly place: Place;
  readonly #url: URL;

  constructor(url: URL) {
    this.#url = url;
    if (url.username || url.password) throw invalid('a URL cannot hold a password. Pass it in headers');
    this.place = new Place(this, `${url.origin}/`, unescaped(url.pathname));
  }

  /** Every file gets the query of the first URL, which may hold a token for the whole folder. */
  urlOf(path: string): string {
    const { origin, pathname, search } = this.#url;
    const escaped =
      path === this.place.path ? pathname : `/${path.split('/').map(encodeURIComponent).join('/')}`;
    return origin + escaped + search;
  }

  async open(path: string, options: FetchOptions): Promise<StoredFile> {
    return (await openUrl(this.urlOf(path), options)).file;
  }
}

/** `blob:` and `data:` name one file, with no folder around it. */
export const inlinePlace = (url: string): Place =>
  new Place(
    {
      async open(path, options) {
        if (path !== 'URL') throw new GradwireError('NOT_FOUND', 'such a URL is one file alone');
        return (await downloadWhole(url, options, await request(url, { signal: options.signal }))).file;
      },
    },
    `the ${url.slice(0, 4)} `,
    'URL',
  );
