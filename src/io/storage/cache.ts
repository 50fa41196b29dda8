// Keeps downloads on a storage. An entry is a line of JSON and then the file, and may be deleted at any time.

import { messageOf } from '../../protocol/status.js';
import { crc32c } from '../checksums.js';
import { checkNotCancelled } from '../errors.js';
import { parseJson } from '../input-file.js';
import type { StoredFile } from './backend.js';
import { blobChunks, blobFile } from './chunks.js';
import { download, request, versionOf, type FetchOptions } from './http.js';
import { mkdirWithParents, open, write } from './operations.js';
import type { Place } from './place.js';

interface Label {
  readonly url: string;
  readonly version: string | null;
  readonly size: number;
}

const LONGEST_LABEL = 2 ** 14;
const NEWLINE = 10;

/** One load's use of a cache. Nothing is kept until the load has succeeded, so an error page never is. */
export class Cache {
  #downloads: (readonly [Place, Label, Blob])[] = [];
  readonly #used: Place[] = [];
  readonly #folder: Place;

  constructor(folder: Place) {
    this.#folder = folder;
  }

  async open(url: string, options: FetchOptions): Promise<StoredFile> {
    const entry = this.#folder.child(crc32c(new TextEncoder().encode(url)).toString(16));
    const kept = await this.#kept(entry, url, options).catch(() => undefined);
    checkNotCancelled(options.signal);
    if (kept) return kept;
    const response = await request(url, options);
    const blob = await download(response, options);
    this.#downloads.push([entry, { url, version: versionOf(response), size: blob.size }, blob]);
    return blobFile(blob);
  }

  /** For a download that turned out not to be the file. */
  forget(url: string): void {
    this.#downloads = this.#downloads.filter(([, label]) => label.url !== url);
  }

  /** A cache that is full or forbidden only warns, since the load itself is whole. */
  async keep(): Promise<void> {
    try {
      for (const [entry, label, blob] of this.#downloads.splice(0)) {
        if (this.#folder.backend.mkdir) await mkdirWithParents(this.#folder);
        await write(entry, blobChunks(new Blob([`${JSON.stringify(label)}\n`, blob])));
        this.#used.push(entry);
      }
    } catch (error) {
      console.warn(`Gradwire could not cache a download: ${messageOf(error)}`);
    }
  }

  /** After damage was found, the next load downloads afresh. */
  async evict(): Promise<void> {
    this.#downloads = [];
    await Promise.allSettled(this.#used.splice(0).map((entry) => entry.call('remove')));
  }

  async #kept(entry: Place, url: string, options: FetchOptions): Promise<StoredFile | undefined> {
    const file = await open(entry);
    let kept: StoredFile | undefined;
    try {
      const head = await file.bytes(0, Math.min(file.size, LONGEST_LABEL));
      const offset = head.indexOf(NEWLINE) + 1;
      const label = parseJson('the label', head.subarray(0, offset)) as Label;
      if (label.url !== url || offset + label.size !== file.size || (await hasChanged(label, options)))
        return;
      this.#used.push(entry);
      const read: StoredFile['read'] = (start, end) => file.stream(offset + start, offset + end);
      return (kept = { size: label.size, read, close: () => file.close() });
    } finally {
      if (!kept) await file.close();
    }
  }
}

/** With no answer, as when offline, the copy stands. */
async function hasChanged({ url, version }: Label, options: FetchOptions): Promise<boolean> {
  if (version === null) return false;
  const current = await request(url, options, { method: 'HEAD' }).then(versionOf, () => null);
  return current !== null && current !== version;
}
