// Makes sure that the files of one load were on the server at the same time, so that old and new shards never mix.
//
// A shard that is read by ranges is checked at each read. That leaves downloads, which may lie minutes apart, cached
// copies, which may come from different loads, and an index, which is read before its shards are opened.

import { GradwireError } from '../../protocol/status.js';
import { checksumOf } from '../checksums.js';
import { aboutFile, checkNotCancelled, hasCode } from '../errors.js';
import type { StoredFile } from '../storage/backend.js';
import { RemoteFile } from './remote-file.js';
import {
  discard,
  hasValidator,
  isSameVersion,
  request,
  versionOf,
  type RequestOptions,
  type Version,
} from './request.js';

/** A time in which the server is known to have had a file, in milliseconds since 1970. */
export interface Period {
  readonly since: number;
  readonly until: number;
}

/** A file that a load has opened by its URL. */
export interface ServedFile {
  readonly url: string;
  readonly file: StoredFile;
  readonly version: Version;
  /** Set only for a copy that an earlier load has cached. */
  readonly period?: Period;
  /** Whether the server has said during this load that it has this file. */
  isConfirmed: boolean;
  /** Whether its reads go to the server, and fail if it has changed. */
  isCheckedByReads?: boolean;
  /** Removes it from the cache. */
  readonly drop?: () => Promise<void>;
}

const ASKED_AT_ONCE = 6;

/** Where validators are missing or differ, the bytes decide, since some servers give a new date at each request. */
async function isCurrent({ url, file, version }: ServedFile, options: RequestOptions): Promise<boolean> {
  const head = hasValidator(version) && (await request(url, options, { method: 'HEAD' }).catch(() => {}));
  if (head && isSameVersion(version, versionOf(head))) return true;
  const response = await request(url, options);
  const remote = new RemoteFile(url, options, response);
  if (!isSameVersion(version, remote.version))
    return (
      (await checksumOf(remote.read(0, Infinity, response))) === (await checksumOf(file.read(0, file.size)))
    );
  discard(response);
  return true;
}

export class OneVersion {
  /** By the names that messages call them. */
  readonly #files = new Map<string, ServedFile>();
  readonly #options: RequestOptions;
  readonly #start: number;
  #hasNewFile = false;
  #hasNewDownload = false;

  constructor(options: RequestOptions, start: number) {
    this.#options = options;
    this.#start = start;
  }

  add(name: string, file: ServedFile): void {
    this.#files.set(name, file);
    this.#hasNewFile = true;
    this.#hasNewDownload ||= !file.period;
  }

  async check(): Promise<void> {
    if (!this.#hasNewFile || this.#files.size < 2) return;
    const mayDiffer = !this.#haveCommonTime();
    const isDoubtful = ({ isConfirmed, isCheckedByReads, version }: ServedFile): boolean =>
      isConfirmed ? this.#hasNewDownload && hasValidator(version) && !isCheckedByReads : mayDiffer;
    const doubtful = [...this.#files].filter(([, file]) => isDoubtful(file));
    const changed: string[] = [];
    const ask = async (): Promise<void> => {
      for (let next; (next = doubtful.pop());) {
        const [name, file] = next;
        const answer = await isCurrent(file, this.#options).catch((error) =>
          hasCode(error, 'FAILED_PRECONDITION') ? false : undefined,
        );
        checkNotCancelled(this.#options.signal);
        if (answer) file.isConfirmed = true;
        if (answer !== false) continue;
        changed.push(name);
        await file.drop?.();
      }
    };
    await Promise.all(Array.from({ length: ASKED_AT_ONCE }, ask));
    const refusal = (name: string, cause: string): GradwireError =>
      aboutFile(name, new GradwireError('FAILED_PRECONDITION', cause));
    if (changed.length > 0)
      throw refusal(
        changed[0],
        'it changed on the server, so the files are of two versions. Load them again',
      );
    if (!this.#haveCommonTime()) {
      const [name] = [...this.#files].find(([, { isConfirmed }]) => !isConfirmed)!;
      const cause = 'it was cached at another time than the other files, and the server does not say';
      throw refusal(name, `${cause} whether they belong together. Load them once while it answers`);
    }
    this.#hasNewFile = this.#hasNewDownload = false;
  }

  #haveCommonTime(): boolean {
    let [since, until] = [-Infinity, Infinity];
    for (const { period, isConfirmed } of this.#files.values()) {
      since = Math.max(since, period?.since ?? this.#start);
      if (!isConfirmed) until = Math.min(until, period!.until);
    }
    return since <= until;
  }
}
