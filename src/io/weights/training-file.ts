// A training checkpoint is one safetensors file. docs/weights.md describes it, and every version must keep opening.

import { sizeOf } from '../../protocol/shape.js';
import { crc32c, masked } from '../checksums.js';
import { damaged, parsing, unsupported } from '../errors.js';
import type { InputFile } from '../input-file.js';
import type { OutputFile } from '../saving.js';
import { chunksOf } from '../storage/chunks.js';
import { isCount, isRecord, type Contents, type Entry } from './entry.js';
import { headerOf, inFileOrder, type Safetensors } from './safetensors.js';
import { sizeOfAll, valuesOf, type Snapshot } from './snapshot.js';

/** The key in the file's metadata whose value is the `Progress` as JSON. */
const KEY = 'gradwire-checkpoint';
/** Version 2 added the dtypes other than float32, int32 and bool, and the master values of halves. */
const VERSION = 2;

/** Starts the name of each tensor that is not one of the variables. */
export const RESERVED = '__gradwire__/';
const CHECKSUMS = `${RESERVED}checksums`;

/** An optimizer is named by its index in `Progress`, since its own name could contain a slash. */
const slotName = (optimizer: number, slot: number, variable: string): string =>
  `${RESERVED}optimizer/${optimizer}/slot/${slot}/${variable}`;
const masterName = (optimizer: number, variable: string): string =>
  `${RESERVED}optimizer/${optimizer}/master/${variable}`;
/** The name of what `stateSpecs` has at `index`, for a method with so many slots. */
export const stateName = (optimizer: number, slots: number, index: number, variable: string): string =>
  index < slots ? slotName(optimizer, index, variable) : masterName(optimizer, variable);
export const counterName = (optimizer: number): string => `${RESERVED}optimizer/${optimizer}/steps`;

export interface SavedOptimizer {
  readonly name: string;
  readonly method: string;
  readonly slots: number;
  /** Absent for a schedule, whose rate follows from the count of steps. */
  readonly learningRate?: number;
}

/** All of a run's state that is no tensor. */
export interface Progress {
  readonly step: number;
  readonly random: { readonly key: readonly [number, number]; readonly call: number };
  readonly optimizers: readonly SavedOptimizer[];
  readonly metadata: Readonly<Record<string, string>>;
}

export interface TrainingContents extends Contents {
  readonly progress: Progress;
  /** The optimizers' tensors, by name. `entries` has the variables. */
  readonly state: ReadonlyMap<string, Entry>;
}

/**
 * The checksums come last, so that the file can be written in one pass. The first is the header's. The others are
 * those of the tensors that are not empty, in the order of the file.
 */
export function trainingFile(tensors: Snapshot, progress: Progress): OutputFile {
  const checksums = new Uint32Array(1 + [...tensors.values()].filter(({ size }) => size > 0).length);
  const metadata = { [KEY]: JSON.stringify({ version: VERSION, ...progress }) };
  const header = headerOf(tensors, metadata, [CHECKSUMS, checksums.byteLength]);
  return {
    suffix: '',
    size: header.length + sizeOfAll(tensors) + checksums.byteLength,
    async *contents() {
      let count = 0;
      checksums[count++] = masked(crc32c(header.subarray(8)));
      yield header;
      for await (const [, bytes] of valuesOf(inFileOrder(tensors))) {
        let crc = 0;
        for await (const chunk of chunksOf(bytes)) {
          crc = crc32c(chunk, crc);
          yield chunk;
        }
        if (bytes.length > 0) checksums[count++] = masked(crc);
      }
      yield new Uint8Array(checksums.buffer);
    },
  };
}

function isProgress({ step, random, optimizers, metadata }: Record<string, unknown>): boolean {
  const isOptimizer = (each: unknown): boolean =>
    isRecord(each) &&
    typeof each.name === 'string' &&
    isCount(each.slots) &&
    Number.isFinite(each.learningRate ?? 0);
  const isStream =
    isRecord(random) &&
    isCount(random.call) &&
    Array.isArray(random.key) &&
    random.key.length === 2 &&
    random.key.every(isCount);
  return (
    isCount(step) &&
    isStream &&
    Array.isArray(optimizers) &&
    optimizers.every(isOptimizer) &&
    isRecord(metadata)
  );
}

export const isTraining = ({ metadata }: Contents): boolean => metadata?.[KEY] !== undefined;

export async function readTraining(
  file: InputFile,
  { header, entries, metadata }: Safetensors,
): Promise<TrainingContents> {
  const progress = parsing('its training state', () => JSON.parse(metadata![KEY]) as unknown);
  if (isRecord(progress) && isCount(progress.version) && progress.version > VERSION)
    throw unsupported(
      `it is a checkpoint of version ${progress.version}, and this release reads up to ${VERSION}. Update Gradwire`,
    );
  const [table] = entries.find(({ name }) => name === CHECKSUMS)?.pieces ?? [];
  const filled = entries.filter(({ name, shape }) => name !== CHECKSUMS && sizeOf(shape) > 0);
  if (
    !table ||
    table.end - table.start !== Uint32Array.BYTES_PER_ELEMENT * (filled.length + 1) ||
    entries.some(({ refusal }) => refusal)
  )
    throw damaged('its table of checksums is corrupted');
  const checksums = new Uint32Array((await file.bytes(table.start, table.end)).buffer);
  if (masked(crc32c(header)) !== checksums[0])
    throw damaged('the checksum of its header does not match, so it is corrupted');
  if (!isRecord(progress) || !isProgress(progress)) throw damaged('its training state is corrupted');

  const order = filled.toSorted((a, b) => a.pieces[0].start - b.pieces[0].start);
  const checksumOf = new Map(order.map((entry, i) => [entry, checksums[i + 1]]));
  const checked = entries.map((entry) => ({
    ...entry,
    pieces: [{ ...entry.pieces[0], checksum: checksumOf.get(entry) }],
  }));
  const own = progress as unknown as Progress;
  return {
    entries: checked.filter(({ name }) => !name.startsWith(RESERVED)),
    state: new Map(
      checked.filter(({ name }) => name.startsWith(RESERVED)).map((entry) => [entry.name, entry]),
    ),
    metadata: own.metadata,
    progress: own,
  };
}
