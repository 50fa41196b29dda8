// Whether a cached copy is still the server's file.

import CachePolicy from 'http-cache-semantics';
import {
  discard,
  hasValidator,
  isSameVersion,
  NOT_MODIFIED,
  request,
  TOO_MANY_REQUESTS,
  versionOf,
  type RequestOptions,
} from '../http/request.js';
import { retrying, TransientError, transientOf } from '../http/retry.js';
import type { Label } from './folder.js';

/** A server that is silent for so long counts as offline. */
const TIMEOUT_MS = 10_000;

/** Only a lifetime that the server states counts, and none is guessed. */
const POLICY = { shared: false, cacheHeuristic: 0, immutableMinTimeToLive: 0 };

/** Until when `Cache-Control` or `Expires` lets a copy be used without asking. */
export function freshUntilOf({ headers }: Response): number {
  // A page cannot see its cookies, so they are no part of an entry's key.
  if (/cookie|\*/i.test(headers.get('Vary') ?? '')) return 0;
  const policy = new CachePolicy(
    { headers: {} },
    { status: 200, headers: Object.fromEntries(headers) },
    POLICY,
  );
  return Date.now() + 1000 * (policy.maxAge() - policy.age());
}

/** With an ETag or a date, asking the server costs little, so it is always done. */
export const isFresh = ({ version, freshUntil }: Label): boolean =>
  !hasValidator(version) && Date.now() < freshUntil;

function conditionsOf({
  version: { tag, modified },
  isCrossOrigin,
}: Label): Record<string, string> | undefined {
  if (isCrossOrigin) return undefined;
  return tag ? { 'If-None-Match': tag } : modified ? { 'If-Modified-Since': modified } : undefined;
}

const isSilence = (error: unknown): boolean => error instanceof TransientError && error.status === 'timeout';

const meansOffline = (error: unknown): boolean =>
  error instanceof TransientError && (typeof error.status !== 'number' || error.status >= 500);

async function ask(url: string, label: Label, options: RequestOptions): Promise<Response | 'same'> {
  const isSame = (response: Response): boolean =>
    response.status === NOT_MODIFIED || isSameVersion(label.version, versionOf(response)) === true;
  let conditions = conditionsOf(label);
  if (hasValidator(label.version)) {
    const head = await request(url, options, { method: 'HEAD', timeoutMs: TIMEOUT_MS }).catch((error) => {
      // Many servers refuse HEAD, so the GET below decides what a refusal means.
      if (isSilence(error) || transientOf(error)?.status === TOO_MANY_REQUESTS) throw error;
    });
    if (head && isSame(head)) return 'same';
    // A file that was rolled back has an earlier date, to which If-Modified-Since would get a 304.
    if (head && !label.version.tag) conditions = undefined;
  }
  const response = await request(url, options, { conditions, timeoutMs: TIMEOUT_MS });
  if (!isSame(response)) return response;
  discard(response);
  return 'same';
}

/** Gives the response with a new file, or says why the cached copy may be used. A refusal, such as 401, is thrown. */
export const revalidate = (
  url: string,
  label: Label,
  options: RequestOptions,
): Promise<Response | 'same' | 'offline' | 'silent'> =>
  retrying(options.signal, () =>
    ask(url, label, options).catch((error) => {
      if (!meansOffline(error)) throw error;
      return isSilence(error) ? 'silent' : 'offline';
    }),
  );
