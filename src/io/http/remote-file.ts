// The bytes of one version of a file on a server. A read that breaks off goes on from its last byte.

import { GradwireError } from '../../protocol/status.js';
import { damaged } from '../errors.js';
import type { StoredFile } from '../storage/backend.js';
import type { Chunks } from '../storage/chunks.js';
import {
  bodyOf,
  brokeOff,
  discard,
  hasValidator,
  isSameVersion,
  isWhole,
  rangeOf,
  request,
  versionOf,
  type RequestOptions,
  type Version,
} from './request.js';
import { retrying } from './retry.js';

/** A browser buffers all of a response that is not read fast enough, so only asking for less holds it back. */
const LONGEST_RANGE_BYTES = 2 ** 25;

/** Without a validator, each request asks again for the last bytes of the one before, and they must be the same. */
const OVERLAP_BYTES = 64;

const changed = (): GradwireError =>
  new GradwireError('FAILED_PRECONDITION', 'the file changed on the server while it was being read');

export class RemoteFile implements StoredFile {
  readonly version: Version;
  /** The size of a whole response is known only at its end, since a page cannot see whether it is compressed. */
  size: number;
  readonly #url: string;
  readonly #options: RequestOptions;
  readonly #isFirstWhole: boolean;
  #asksForRanges = true;

  constructor(url: string, options: RequestOptions, first: Response) {
    this.#url = url;
    this.#options = options;
    this.#isFirstWhole = isWhole(first);
    this.version = versionOf(first);
    this.size = rangeOf(first)?.size ?? Infinity;
  }

  /** `given` is a response to start with. */
  async *read(start: number, end: number, given?: Response): Chunks {
    let at = start;
    let overlap = new Uint8Array(0);
    let part: AsyncIterator<Uint8Array> | undefined;
    const next = async (): Promise<Uint8Array | undefined> => {
      while (at < Math.min(end, this.size)) {
        const current = part ?? this.#part(at, end, overlap, given)[Symbol.asyncIterator]();
        // If this part fails or ends, the next attempt starts another.
        [part, given] = [undefined, undefined];
        const { done, value } = await current.next();
        if (done) continue;
        part = current;
        return value;
      }
      return undefined;
    };
    try {
      // Each chunk has retries of its own, so a long download outlasts any number of cuts.
      for (let chunk; (chunk = await retrying(this.#options.signal, next));) {
        at += chunk.length;
        if (!hasValidator(this.version)) overlap = new Uint8Array(chunk.subarray(-OVERLAP_BYTES));
        yield chunk;
      }
    } finally {
      await part?.return?.();
    }
  }

  async #ask(start: number, end: number): Promise<Response> {
    const range = [start, Math.min(start + LONGEST_RANGE_BYTES, end, this.size)] as const;
    const response = await request(this.#url, this.#options, this.#asksForRanges ? { range } : {});
    const isSame = isSameVersion(this.version, versionOf(response)) !== false;
    if (isSame && (isWhole(response) || rangeOf(response))) return response;
    discard(response);
    if (!this.#isFirstWhole || !this.#asksForRanges || isWhole(response)) throw changed();
    // The range is hidden from the page, or has another tag than the compressed whole had.
    this.#asksForRanges = false;
    return this.#ask(start, end);
  }

  /** What one response holds from `start` on. A server may give less than it was asked for, or the whole file. */
  async *#part(start: number, end: number, overlap: Uint8Array, given?: Response): Chunks {
    const from = start - overlap.length;
    const response = given ?? (await this.#ask(from, end));
    const range = rangeOf(response);
    if (range && (range.start > from || range.end <= start)) {
      discard(response);
      throw damaged('the server answered with the wrong range');
    }
    this.size = range?.size ?? this.size;
    let at = range?.start ?? 0;
    for await (const chunk of bodyOf(response, this.#options)) {
      const chunkStart = at;
      at += chunk.length;
      for (let i = Math.max(from, chunkStart); i < Math.min(start, at); i++)
        if (chunk[i - chunkStart] !== overlap[i - from]) throw changed();
      if (at > Math.max(start, chunkStart))
        yield chunk.subarray(Math.max(start - chunkStart, 0), end - chunkStart);
      if (at >= end) return;
    }
    if (at < (range?.end ?? (this.size === Infinity ? start : this.size))) throw brokeOff('it ended early');
    if (!range) this.size = at;
  }
}
