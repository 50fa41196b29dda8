// `http://` and `https://`: parts of a file by Range where the server allows, and else the whole of it.

import { GradwireError, invalid, messageOf, type StatusCode } from '../../protocol/status.js';
import { checkNotCancelled, damaged } from '../errors.js';
import type { OpenOptions, StorageBackend, StoredFile } from './backend.js';
import { between, blobFrom, bytesFrom, freeing, streamChunks, type Chunks } from './chunks.js';
import { Place } from './place.js';

/** Enough to tell a file's format, and all of many a small one. */
export const HEAD_BYTES = 1024;

/** A browser buffers all of a response that is not read fast enough, so only asking for less holds it back. */
const LONGEST_RANGE_BYTES = 2 ** 25;

/** What a load may ask of HTTP beyond what it asks of any storage. */
export interface FetchOptions extends OpenOptions {
  /** Sees a whole download pass, and may refuse it. Its stated length is 0 if unknown. */
  readonly watch?: (chunks: Chunks, statedLength: number) => Chunks;
  readonly wantsWhole?: boolean;
}

const CODES: Readonly<Partial<Record<number, StatusCode>>> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  410: 'NOT_FOUND',
};

const RANGE_NOT_SATISFIABLE = 416;
const PARTIAL_CONTENT = 206;

export async function request(
  url: string,
  { signal, headers }: OpenOptions,
  { range, method }: { range?: readonly [number, number]; method?: string } = {},
): Promise<Response> {
  const sent = new Headers(headers);
  if (range) sent.set('Range', `bytes=${range[0]}-${range[1] - 1}`);
  const response = await fetch(url, { method, signal, headers: sent }).catch((error: Error) => {
    checkNotCancelled(signal);
    const hint = error.cause ? messageOf(error.cause) : 'the network is down, or CORS forbids it';
    throw new GradwireError('UNAVAILABLE', `the request failed: ${hint}`);
  });
  if (response.ok || (range && response.status === RANGE_NOT_SATISFIABLE)) return response;
  discard(response);
  const answer = `${response.status} ${response.statusText}`.trim();
  throw new GradwireError(CODES[response.status] ?? 'UNAVAILABLE', `the server answered HTTP ${answer}`);
}

const discard = (response: Response): void => void response.body?.cancel().catch(() => {});

async function* bodyOf(response: Response, { signal }: OpenOptions): Chunks {
  try {
    yield* freeing(streamChunks(response.body));
  } catch (error) {
    checkNotCancelled(signal);
    throw new GradwireError('UNAVAILABLE', `the download broke off, and is incomplete: ${messageOf(error)}`);
  }
}

/** Changes when the file does. Compression turns a tag into a weak one. */
export const versionOf = ({ headers }: Response): string | null =>
  headers.get('ETag')?.replace(/^W\//, '') ?? headers.get('Last-Modified');

export async function download(response: Response, options: FetchOptions): Promise<Blob> {
  const chunks = bodyOf(response, options);
  try {
    return await blobFrom(options.watch?.(chunks, Number(response.headers.get('Content-Length'))) ?? chunks);
  } finally {
    discard(response);
  }
}

/** A page cannot read this header of another origin unless the server exposes it. */
function rangeOf(response: Response): { start: number; end: number; size: number } | undefined {
  const found = /^bytes (\d+)-(\d+)\/(\d+)$/.exec(response.headers.get('Content-Range') ?? '');
  // The ranges of an encoded body count the encoded bytes.
  const isPlain = (response.headers.get('Content-Encoding') ?? 'identity') === 'identity';
  if (response.status !== PARTIAL_CONTENT || !found || !isPlain) return undefined;
  return { start: Number(found[1]), end: Number(found[2]) + 1, size: Number(found[3]) };
}

async function open(url: string, options: FetchOptions): Promise<Blob | StoredFile> {
  if (options.wantsWhole) return download(await request(url, options), options);
  const first = await request(url, options, { range: [0, HEAD_BYTES] });
  if (first.ok && first.status !== PARTIAL_CONTENT) return download(first, options);
  const { start: firstByte, size = 0 } = rangeOf(first) ?? {};
  if (firstByte !== 0) {
    discard(first);
    return open(url, { ...options, wantsWhole: true });
  }
  const head = await bytesFrom(between(bodyOf(first, options), 0, HEAD_BYTES));
  const version = versionOf(first);

  async function* read(start: number, end: number): Chunks {
    if (start < head.length) yield head.subarray(start, end);
    // A server may give less than it was asked for.
    for (let at = Math.max(start, head.length); at < end;) {
      const response = await request(url, options, { range: [at, Math.min(at + LONGEST_RANGE_BYTES, end)] });
      const given = response.status === 200 ? { start: 0, end: size, size } : rangeOf(response);
      if (given?.size !== size || (version && (versionOf(response) ?? version) !== version)) {
        discard(response);
        throw new GradwireError(
          'FAILED_PRECONDITION',
          'the file changed on the server while it was being read',
        );
      }
      if (given.start > at || given.end <= at) throw damaged('the server answered with the wrong range');
      const stop = Math.min(given.end, end);
      yield* between(bodyOf(response, options), at - given.start, stop - given.start);
      at = stop;
    }
  }
  return { size, read };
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

  /** The files beside the first get its query, which is where a token for the folder goes. */
  urlOf(path: string): string {
    const { origin, pathname, search } = this.#url;
    const escaped =
      path === this.place.path ? pathname : `/${path.split('/').map(encodeURIComponent).join('/')}`;
    return origin + escaped + search;
  }

  open(path: string, options: FetchOptions): Promise<Blob | StoredFile> {
    return open(this.urlOf(path), options);
  }
}

/** `blob:` and `data:` name one file, with no folder around it. */
export const inlinePlace = (url: string): Place =>
  new Place(
    {
      async open(path, options) {
        if (path !== 'URL') throw new GradwireError('NOT_FOUND', 'such a URL is one file alone');
        return download(await request(url, { signal: options.signal }), options);
      },
    },
    `the ${url.slice(0, 4)} `,
    'URL',
  );
