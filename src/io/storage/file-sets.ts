// Replaces the files of a TensorFlow checkpoint, a SavedModel or an adapter together, although each rename moves only one.
//
// The new files are first written under hidden names. A small commit file then says that they are whole, and is
// removed after the last rename. While it is there, a reader takes each hidden file in the place of the old one.

import { checksumOf } from '../checksums.js';
import type { InputFile } from '../input-file.js';
import type { Backend, OpenOptions } from './backend.js';
import { isAbandoned, withClaim } from './claims.js';
import { exists, open, readText, rename, withFile, writeText } from './operations.js';
import type { Place } from './place.js';

/** What a commit file holds, as JSON. */
interface Commit {
  readonly claim: string;
  /** The checksums of the index and the graph that are being replaced, where there were any. */
  readonly oldIndex?: number;
  readonly oldGraph?: number;
}

const GRAPH = 'saved_model.pb';

/** In the order of their renames. The weights play the part of an index, since they change with every save. */
export const ADAPTER_FILES = ['adapter_config.json', 'adapter_model.safetensors'];

const stagedOf = (place: Place, claim: string): Place =>
  place.parent.child(`.${place.baseName}.${claim}.partial`);

const canStage = (backend: Backend): boolean =>
  Boolean(backend.open && backend.write && (backend.rename ?? backend.remove));

const checksumAt = async (place: Place): Promise<number | undefined> =>
  (await exists(place)) ? withFile(place, {}, (file) => checksumOf(file.stream())) : undefined;

const removeAll = (places: readonly Place[]): Promise<unknown> =>
  Promise.allSettled(places.map((place) => place.call('remove')));

export class FileSet {
  /** The set that a file's name makes it a member of, if any. */
  static of({ parent, baseName }: Place): FileSet | undefined {
    if (ADAPTER_FILES.includes(baseName)) return new FileSet(parent, 'adapter', ADAPTER_FILES);
    if (baseName === GRAPH) return new FileSet(parent.child('variables'), 'variables');
    const prefix = /^(.*)\.(index|data-\d{5}-of-\d{5})$/s.exec(baseName)?.[1];
    return prefix === undefined ? undefined : new FileSet(parent, prefix);
  }

  readonly #commitFile: Place;
  readonly #index: Place;
  /** In the order of their renames. */
  readonly #members: readonly Place[];

  private constructor(
    folder: Place,
    prefix: string,
    [data, index]: readonly string[] = [`${prefix}.data-00000-of-00001`, `${prefix}.index`],
  ) {
    this.#commitFile = folder.child(`.${prefix}.commit`);
    this.#index = folder.child(index);
    const graph = prefix === 'variables' ? [folder.parent.child(GRAPH)] : [];
    this.#members = [folder.child(data), this.#index, ...graph];
  }

  /** The commit of a save that has not finished its renames, if there is one. */
  async commit(): Promise<Commit | undefined> {
    const text = await readText(this.#commitFile);
    try {
      return text ? JSON.parse(text) : undefined;
    } catch {
      return undefined;
    }
  }

  /** Does the renames that a crash has left undone. */
  async finish(commit: Commit): Promise<void> {
    for (const place of this.#members) {
      const staged = await this.#pending(place, commit);
      if (staged) await rename(staged, place);
    }
    await removeAll([this.#commitFile, ...this.#members.map((place) => stagedOf(place, commit.claim))]);
  }

  /** Opens the hidden file that is to take this one's place, if there is one. */
  async openPending(place: Place, options: OpenOptions): Promise<InputFile | undefined> {
    const commit = await this.commit();
    if (!commit) return undefined;
    // Other programs know nothing of hidden files, so the renames are done if the storage allows.
    if (await isAbandoned(commit.claim, this.#commitFile)) await this.finish(commit).catch(() => {});
    const staged = await this.#pending(place, commit);
    return staged && open(staged, options, place.name);
  }

  async replace(places: readonly Place[], writeTo: WriteTo, claim: string): Promise<void> {
    const staged = places.map((place) => stagedOf(place, claim));
    try {
      await writeTo(staged);
      const earlier = await this.commit();
      if (earlier) await this.finish(earlier);
      const graph = places.find(({ baseName }) => baseName === GRAPH);
      const [oldIndex, oldGraph] = [await checksumAt(this.#index), graph && (await checksumAt(graph))];
      await writeText(this.#commitFile, JSON.stringify({ claim, oldIndex, oldGraph } satisfies Commit));
    } catch (error) {
      await removeAll(staged);
      throw error;
    }
    try {
      for (const [i, place] of places.entries()) await rename(staged[i], place);
    } catch (error) {
      await this.#undoIfUnbegun(staged).catch(() => {});
      throw error;
    }
    await removeAll([this.#commitFile]);
  }

  /** A rename that is done by copying may have replaced its target, though its source is still there. */
  async #undoIfUnbegun(staged: readonly Place[]): Promise<void> {
    if (!staged[0].backend.rename || !(await exists(staged[0]))) return;
    await this.#commitFile.call('remove');
    await removeAll(staged);
  }

  async #pending(place: Place, { claim, oldIndex, oldGraph }: Commit): Promise<Place | undefined> {
    const staged = stagedOf(place, claim);
    if (!(await exists(staged))) return undefined;
    // Another program, such as TensorFlow, may have saved here since the crash, and then its files are kept.
    const [witness, old] = place.baseName === GRAPH ? [place, oldGraph] : [this.#index, oldIndex];
    return (await checksumAt(witness)) === old ? staged : undefined;
  }
}

type WriteTo = (targets: readonly Place[]) => Promise<void>;

/** Writes the files through `writeTo`. Wherever it fails or the program dies, the old set or the new one is whole. */
export function replaceTogether(places: readonly Place[], writeTo: WriteTo): Promise<void> {
  if (!canStage(places[0].backend)) return writeTo(places);
  return withClaim((claim) => FileSet.of(places[0])!.replace(places, writeTo, claim));
}

/** Opens the newest version of a file, even if the save that wrote it has not finished its renames. */
export async function openNewest(place: Place, options: OpenOptions): Promise<InputFile> {
  const set = canStage(place.backend) || place.backend.list ? FileSet.of(place) : undefined;
  // A running save may rename the hidden file at any moment.
  return (await set?.openPending(place, options).catch(() => {})) ?? open(place, options);
}
