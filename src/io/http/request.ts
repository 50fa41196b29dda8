// One HTTP request, and what its response says of the file.

import { GradwireError, messageOf, type StatusCode } from '../../protocol/status.js';
import { checkNotCancelled } from '../errors.js';
import type { OpenOptions } from '../storage/backend.js';
import { freeing, streamChunks, type Chunks } from '../storage/chunks.js';
import { TransientError } from './retry.js';

export const PARTIAL_CONTENT = 206;
export const NOT_MODIFIED = 304;
export const TOO_MANY_REQUESTS = 429;
const REQUEST_TIMEOUT = 408;
const RANGE_NOT_SATISFIABLE = 416;

const CODES: Readonly<Partial<Record<number, StatusCode>>> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  410: 'NOT_FOUND',
};

export interface RequestOptions extends OpenOptions {
  /** Keeps the response out of the browser's HTTP cache. */
  readonly isUnstored?: boolean;
}

interface Asked {
  readonly method?: string;
  readonly range?: readonly [start: number, end: number];
  /** Headers such as `If-None-Match`, to which the answer may be 304. */
  readonly conditions?: Readonly<Record<string, string>>;
  /** How long to wait for the response's headers. */
  readonly timeoutMs?: number;
}

export const discard = (response: Response): void => void response.body?.cancel().catch(() => {});

/** `Retry-After` holds seconds or a date. */
function waitMsOf({ headers }: Response): number {
  const after = headers.get('Retry-After') ?? '';
  const now = Date.parse(headers.get('Date') ?? '') || Date.now();
  return /^\d+$/.test(after) ? 1000 * Number(after) : Math.max(Date.parse(after) - now || 0, 0);
}

function errorOf(response: Response): GradwireError {
  const { status, statusText } = response;
  const answer = `the server answered HTTP ${status} ${statusText}`.trim();
  if (status < 500 && status !== TOO_MANY_REQUESTS && status !== REQUEST_TIMEOUT)
    return new GradwireError(CODES[status] ?? 'UNAVAILABLE', answer);
  const waitMs = waitMsOf(response);
  const advice = waitMs > 0 ? `, and asks to wait ${Math.ceil(waitMs / 1000)} s` : '';
  return new TransientError(answer + advice, status, waitMs);
}

export async function request(
  url: string,
  { signal, headers, isUnstored }: RequestOptions,
  { method, range, conditions, timeoutMs }: Asked = {},
): Promise<Response> {
  const sent = new Headers({ ...Object.fromEntries(new Headers(headers)), ...conditions });
  if (range) sent.set('Range', `bytes=${range[0]}-${range[1] - 1}`);
  const timeout = new AbortController();
  const timer = timeoutMs && setTimeout(() => timeout.abort(), timeoutMs);
  const response = await fetch(url, {
    method,
    headers: sent,
    signal: timeoutMs ? AbortSignal.any([timeout.signal, signal ?? []].flat()) : signal,
    // The browser must ask the server before it uses a copy, or it would mix old shards with new ones.
    cache: isUnstored ? 'no-store' : 'no-cache',
  })
    .catch((error: Error) => {
      checkNotCancelled(signal);
      if (timeout.signal.aborted) throw new TransientError('the server does not answer', 'timeout');
      const hint = error.cause ? messageOf(error.cause) : 'the network is down, or CORS forbids it';
      throw new TransientError(`the request failed: ${hint}`);
    })
    .finally(() => clearTimeout(timer));
  const { ok, status } = response;
  if (ok || (range && status === RANGE_NOT_SATISFIABLE) || (conditions && status === NOT_MODIFIED))
    return response;
  discard(response);
  throw errorOf(response);
}

export const brokeOff = (cause: string): TransientError =>
  new TransientError(`the download broke off, and is incomplete: ${cause}`);

export async function* bodyOf(response: Response, { signal }: OpenOptions): Chunks {
  try {
    yield* freeing(streamChunks(response.body));
  } catch (error) {
    checkNotCancelled(signal);
    throw brokeOff(messageOf(error));
  }
}

/** The lengths and ranges of an encoded body count the encoded bytes. */
const isPlain = ({ headers }: Response): boolean =>
  (headers.get('Content-Encoding') ?? 'identity') === 'identity';

/** Whether the body is the whole file, although a range may have been asked for. */
export const isWhole = ({ ok, status }: Response): boolean => ok && status !== PARTIAL_CONTENT;

/** A page cannot read this header of another origin unless the server exposes it. */
export function rangeOf(response: Response): { start: number; end: number; size: number } | undefined {
  const found = /^bytes (\d+)-(\d+)\/(\d+)$/.exec(response.headers.get('Content-Range') ?? '');
  if (response.status !== PARTIAL_CONTENT || !found || !isPlain(response)) return undefined;
  return { start: Number(found[1]), end: Number(found[2]) + 1, size: Number(found[3]) };
}

/** What a response says that changes when the file does. A server may leave out any of it. */
export interface Version {
  readonly tag?: string;
  readonly modified?: string;
  readonly size?: number;
}

export function versionOf(response: Response): Version {
  const { headers } = response;
  const length = isWhole(response) && isPlain(response) ? headers.get('Content-Length') : null;
  return {
    tag: headers.get('ETag') ?? undefined,
    modified: headers.get('Last-Modified') ?? undefined,
    size: length ? Number(length) : rangeOf(response)?.size,
  };
}

export const hasValidator = ({ tag, modified }: Version): boolean => Boolean(tag ?? modified);

/** Gives `undefined` if the two versions have nothing that can be compared. */
export function isSameVersion(a: Version, b: Version): boolean | undefined {
  if (a.size !== undefined && b.size !== undefined && a.size !== b.size) return false;
  // Compression turns a tag into a weak one.
  if (a.tag && b.tag) return a.tag.replace(/^W\//, '') === b.tag.replace(/^W\//, '');
  return a.modified && b.modified ? a.modified === b.modified : undefined;
}
