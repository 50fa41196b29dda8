// One load's use of a cache. Nothing is kept until the load has succeeded, so an error page never is.

import { messageOf } from '../../protocol/status.js';
import { checkNotCancelled, damaged, hasCode } from '../errors.js';
import { firstRequest, type FetchOptions } from '../http/backend.js';
import { Download } from '../http/download.js';
import type { ServedFile } from '../http/one-version.js';
import { discard, request } from '../http/request.js';
import type { StoredFile } from '../storage/backend.js';
import { openClaim } from '../storage/claims.js';
import { open } from '../storage/operations.js';
import type { Place } from '../storage/place.js';
import { CacheFolder, keyOf, type Label } from './folder.js';
import { freshUntilOf, isFresh, revalidate } from './freshness.js';

interface Use {
  readonly label: Label;
  readonly served: ServedFile;
  /** A download holds this claim until its label is written. */
  releaseClaim?: () => void;
  isRecorded?: boolean;
}

/** After these errors the cached copy is dropped, so that a later offline load does not use it. */
const REFUSALS = ['UNAUTHENTICATED', 'PERMISSION_DENIED', 'NOT_FOUND'] as const;

export class Cache {
  readonly #folder: CacheFolder;
  readonly #maxBytes: number;
  readonly #start: number;
  /** By key. */
  readonly #uses = new Map<string, Use>();
  /** The keys for which a full storage has been cleared. That is tried once. */
  readonly #hasMadeRoom = new Set<string>();
  readonly #openings: Promise<unknown>[] = [];
  #cleaned: Promise<void> | undefined;
  #isServerSilent = false;
  #hasWarned = false;

  constructor(folder: Place, maxBytes: number, start: number) {
    this.#folder = new CacheFolder(folder);
    this.#maxBytes = maxBytes;
    this.#start = start;
  }

  /** Gives `undefined` for a file that has to be read without the cache. */
  open(url: string, options: FetchOptions): Promise<ServedFile | undefined> {
    const opening = this.#open(url, options);
    this.#openings.push(opening);
    return opening;
  }

  async #open(url: string, options: FetchOptions): Promise<ServedFile | undefined> {
    await (this.#cleaned ??= this.#folder.clean());
    const key = keyOf(url, options.headers);
    const label = await this.#folder.label(key);
    const copy = label && (await this.#openData(label).catch(() => {}));
    if (!label || !copy) return this.#download(url, key, options);
    let answer;
    try {
      answer = this.#isServerSilent || isFresh(label) ? 'unasked' : await revalidate(url, label, options);
    } catch (error) {
      await copy.close?.();
      if (REFUSALS.some((code) => hasCode(error, code))) await this.#folder.remove(label);
      throw error;
    }
    if (typeof answer === 'object') {
      await copy.close?.();
      return this.#download(url, key, options, answer);
    }
    this.#isServerSilent ||= answer === 'silent';
    return this.#use(label, { url, file: copy, period: label.period, isConfirmed: answer === 'same' });
  }

  /** Writes the labels of what the load has used. A cache that fails only warns, since the load itself has succeeded. */
  async keep(): Promise<void> {
    const uses = [...this.#uses.values()];
    const unrecorded = uses.filter(({ isRecorded }) => !isRecorded);
    const isGrowing = unrecorded.some(({ releaseClaim }) => releaseClaim);
    const size = uses.reduce((total, { label }) => total + label.size, 0);
    if (isGrowing && size > this.#maxBytes) return this.#warnOfSize(size);
    const now = Date.now();
    // The period ends before that of a load which starts in this same millisecond.
    const until = Math.max(now - 1, this.#start);
    try {
      for (const use of unrecorded) {
        const { label, served } = use;
        use.isRecorded = true;
        const period = served.isConfirmed ? { ...label.period, until } : label.period;
        await this.#folder.writeLabel({ ...label, period, usedAt: now });
        use.releaseClaim?.();
        use.releaseClaim = undefined;
      }
      if (isGrowing) await this.#evict((bytesLeft) => bytesLeft > this.#maxBytes);
    } catch (error) {
      this.#warn(messageOf(error));
    }
  }

  /** After damage was found, the next load downloads afresh. */
  async dropAll(): Promise<void> {
    for (const use of [...this.#uses.values()]) await this.#drop(use);
  }

  /** Removes the downloads that were not kept. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#openings);
    for (const use of [...this.#uses.values()]) if (use.releaseClaim) await this.#drop(use);
  }

  async #drop({ label, releaseClaim }: Use): Promise<void> {
    this.#uses.delete(label.key);
    await this.#folder.remove(label);
    releaseClaim?.();
  }

  #use(label: Label, file: Omit<ServedFile, 'version'>, releaseClaim?: () => void): ServedFile {
    const served = { ...file, version: label.version, drop: () => this.#drop(use) };
    const use: Use = { label, served, releaseClaim };
    this.#uses.set(label.key, use);
    return served;
  }

  async #openData(entry: Pick<Label, 'key' | 'claim' | 'size'>): Promise<StoredFile> {
    const file = await open(this.#folder.dataOf(entry));
    if (file.size === entry.size)
      return { size: file.size, read: (start, end) => file.stream(start, end), close: () => file.close() };
    await file.close();
    throw damaged(`${file.name} has ${file.size} bytes, not ${entry.size}`);
  }

  #evict(goesOn: (bytesLeft: number, bytesFreed: number) => boolean): Promise<number> {
    return this.#folder.evict((key) => this.#uses.has(key), goesOn);
  }

  async #download(
    url: string,
    key: string,
    options: FetchOptions,
    given?: Response,
  ): Promise<ServedFile | undefined> {
    const response = given ?? (await firstRequest(options, () => request(url, options)));
    const download = new Download(url, options, response);
    const { version } = download.remote;
    if ((version.size ?? 0) > this.#maxBytes) {
      discard(response);
      return void this.#warnOfSize(version.size!);
    }
    const facts = {
      version,
      isCrossOrigin: response.type === 'cors',
      freshUntil: freshUntilOf(response),
      period: { since: this.#start, until: this.#start },
      usedAt: this.#start,
    };
    const { claim, release } = await openClaim();
    let file: StoredFile | undefined;
    try {
      file = await download.into(async (chunks) => {
        await this.#folder.create();
        await this.#folder.writeData({ key, claim }, chunks);
        checkNotCancelled(options.signal);
        return this.#openData({ key, claim, size: download.received });
      });
    } finally {
      if (!file) await this.#folder.remove({ key, claim }).finally(release);
    }
    if (file)
      return this.#use({ ...facts, key, claim, size: file.size }, { url, file, isConfirmed: true }, release);
    checkNotCancelled(options.signal);
    const needed = version.size ?? download.received;
    const isFull = hasCode(download.storageFailure, 'RESOURCE_EXHAUSTED');
    if (
      isFull &&
      !this.#hasMadeRoom.has(key) &&
      (await this.#evict((_, bytesFreed) => bytesFreed < needed)) > 0
    ) {
      this.#hasMadeRoom.add(key);
      return this.#download(url, key, options);
    }
    return void this.#warn(download.storageFailure!.message);
  }

  #warnOfSize(bytes: number): void {
    this.#warn(`it has ${bytes} bytes, past the limit of ${this.#maxBytes}. Raise maxCacheBytes to keep it`);
  }

  #warn(cause: string): void {
    if (!this.#hasWarned) console.warn(`Gradwire could not cache a download: ${cause}`);
    this.#hasWarned = true;
  }
}
