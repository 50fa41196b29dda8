// The files of a cache. An entry is a data file, and a label that is written once a load has succeeded with it.
// Any of them may be deleted at any time, and files with other names are left alone.

import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import type { Period } from '../http/one-version.js';
import type { Version } from '../http/request.js';
import type { Chunks } from '../storage/chunks.js';
import { CLAIM, isAbandoned } from '../storage/claims.js';
import { removeLeftovers } from '../storage/leftovers.js';
import { mkdirWithParents, readText, withFile, write, writeText } from '../storage/operations.js';
import { Place } from '../storage/place.js';
import { textOf } from '../wrong-files.js';

/** A label holds neither the URL nor a header of the request, since both may be secret. */
export interface Label {
  readonly key: string;
  /** Names the data file. Each download has its own, so that none replaces a file that is being read. */
  readonly claim: string;
  readonly size: number;
  readonly version: Version;
  /** Whether the response came under CORS, which would refuse headers such as `If-None-Match`. */
  readonly isCrossOrigin: boolean;
  readonly period: Period;
  /** These two are in milliseconds since 1970. */
  readonly freshUntil: number;
  readonly usedAt: number;
}

const LABEL = /^([\da-f]{64})_label\.json$/;
const DATA = new RegExp(`^([\\da-f]{64})\\.(${CLAIM.source})\\.data$`);

/** Version 0.1.0 named its entries and partial files after the URL, including any token in it. */
const OLD_NAME = /^([\da-f]{1,8}|\..+\.partial)$/;
const OLD_START = '{"url":"http';

/** Users with other tokens get other entries. `headers` are sorted, and named in lower case. */
export const keyOf = (url: string, headers: Readonly<Record<string, string>> = {}): string =>
  bytesToHex(sha256(utf8ToBytes(JSON.stringify([url, headers]))));

function labelIn(text: string, key: string): Label | undefined {
  const label = JSON.parse(text) as Label;
  const numbers = [label.size, label.period.since, label.period.until, label.freshUntil, label.usedAt];
  const isWhole = label.key === key && label.version && numbers.every(Number.isFinite);
  return isWhole && CLAIM.exec(label.claim)?.[0] === label.claim ? label : undefined;
}

const removeIfThere = (file: Place): Promise<void> => file.call('remove').catch(() => {});

export class CacheFolder {
  readonly #place: Place;

  constructor({ backend, root, path }: Place) {
    this.#place = new Place(backend.ownerOnly ?? backend, root, path);
  }

  dataOf({ key, claim }: Pick<Label, 'key' | 'claim'>): Place {
    return this.#place.child(`${key}.${claim}.data`);
  }

  /** A damaged label counts as none. */
  label(key: string): Promise<Label | undefined> {
    return readText(this.#labelOf(key))
      .then((text) => (text === undefined ? undefined : labelIn(text, key)))
      .catch(() => undefined);
  }

  async create(): Promise<void> {
    if (this.#place.backend.mkdir) await mkdirWithParents(this.#place);
  }

  writeData(entry: Pick<Label, 'key' | 'claim'>, chunks: Chunks): Promise<void> {
    return write(this.dataOf(entry), chunks);
  }

  /** Removes the data that the label named before. */
  async writeLabel(label: Label): Promise<void> {
    const before = await this.label(label.key);
    await writeText(this.#labelOf(label.key), JSON.stringify(label));
    if (before && before.claim !== label.claim) await removeIfThere(this.dataOf(before));
  }

  async remove(entry: Pick<Label, 'key' | 'claim'>): Promise<void> {
    if ((await this.label(entry.key))?.claim === entry.claim) await removeIfThere(this.#labelOf(entry.key));
    await removeIfThere(this.dataOf(entry));
  }

  /** Removes the entries of version 0.1.0, and what killed loads have left. */
  async clean(): Promise<void> {
    await removeLeftovers(this.#place);
    const names = await this.#names();
    const labelled = new Set(names.map((name) => LABEL.exec(name)?.[1]));
    const keys = names.map((name) => DATA.exec(name)?.[1]).filter((key) => key !== undefined);
    // A key with one label and one data file is in order, and needs no reading.
    const orderly = new Set(
      keys.filter((key, i) => labelled.has(key) && key !== keys[i - 1] && key !== keys[i + 1]),
    );
    for (const name of names) {
      const file = this.#place.child(name);
      const isUnwanted = OLD_NAME.test(name) ? this.#isOld(file) : this.#isOrphan(file, orderly);
      if (await isUnwanted.catch(() => false)) await removeIfThere(file);
    }
  }

  /** Removes entries, the longest unused first, as long as `goesOn` holds. Gives the bytes that it has freed. */
  async evict(
    isSpared: (key: string) => boolean,
    goesOn: (bytesLeft: number, bytesFreed: number) => boolean,
  ): Promise<number> {
    const labels: Label[] = [];
    for (const name of await this.#names()) {
      const key = LABEL.exec(name)?.[1];
      const label = key && (await this.label(key));
      if (label) labels.push(label);
    }
    const total = labels.reduce((sum, { size }) => sum + size, 0);
    let freed = 0;
    for (const label of labels.sort((a, b) => a.usedAt - b.usedAt)) {
      if (!goesOn(total - freed, freed)) break;
      if (isSpared(label.key)) continue;
      await this.remove(label);
      freed += label.size;
    }
    return freed;
  }

  #labelOf(key: string): Place {
    return this.#place.child(`${key}_label.json`);
  }

  async #names(): Promise<string[]> {
    return (await this.#place.call('list').catch(() => [])).toSorted();
  }

  #isOld(file: Place): Promise<boolean> {
    return withFile(file, {}, async (input) => textOf(await input.bytes(0, OLD_START.length)) === OLD_START);
  }

  async #isOrphan(file: Place, orderly: ReadonlySet<string>): Promise<boolean> {
    const [, key, claim] = DATA.exec(file.baseName) ?? [];
    if (!key || orderly.has(key)) return false;
    // In this order, because a load writes the label before it gives up its claim.
    return (await isAbandoned(claim, file)) && (await this.label(key))?.claim !== claim;
  }
}
