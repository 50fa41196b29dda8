// safetensors: the length of a JSON header, the header, and the tensors end to end.

import { bytesPerElement, DTYPES } from '../../protocol/dtype.js';
import { bytesOf, unpackedSpec, type Spec } from '../../protocol/shape.js';
import { invalid, show } from '../../protocol/status.js';
import { damaged, inFile, quoted, unsupported } from '../errors.js';
import { parseJson, type InputFile } from '../input-file.js';
import type { Loading } from '../loading.js';
import type { OutputFile } from '../saving.js';
import { textOf } from '../wrong-files.js';
import { isElement, KINDS } from './elements.js';
import {
  aboutTensor,
  checkByteCount,
  entryOf,
  isCount,
  isRecord,
  refusedEntry,
  shapeIn,
  type Contents,
  type Entry,
  type Select,
} from './entry.js';
import { sizeOfAll, valuesOf, type Snapshot } from './snapshot.js';

const LENGTH_BYTES = 8;
const METADATA = '__metadata__';

/** The top byte of the length is zero in any file, and in no text. White space may precede the JSON, and fill `head`. */
export const isSafetensors = (head: Uint8Array): boolean =>
  head[7] === 0 && /^[ \t\r\n]*\{|^[ \t\r\n]+$/.test(textOf(head.subarray(LENGTH_BYTES)));

export interface Safetensors extends Contents {
  readonly header: Uint8Array;
}

function describedEntry(
  file: InputFile,
  dataStart: number,
  name: string,
  info: unknown,
): [Entry, number, number] {
  const {
    dtype,
    shape: sizes,
    data_offsets: offsets,
  } = isRecord(info) ? info : ({} as Record<string, unknown>);
  if (
    typeof dtype !== 'string' ||
    !Array.isArray(offsets) ||
    offsets.length !== 2 ||
    !offsets.every(isCount) ||
    offsets[0] > offsets[1]
  )
    throw aboutTensor(name, damaged('its entry in the header is corrupted'));
  const [start, end] = offsets.map((offset) => dataStart + offset);
  const shape = shapeIn(name, sizes);
  if (!isElement(dtype))
    return [refusedEntry(file, name, unsupported(`the dtype ${show(dtype)} is not supported`)), start, end];
  checkByteCount(name, dtype, shape, end - start);
  const pieces = [{ file: () => file, start, end, element: dtype }];
  return [entryOf(file, name, { dtype: KINDS[dtype].dtype, shape }, pieces), start, end];
}

export async function readSafetensors(file: InputFile): Promise<Safetensors> {
  const length = new DataView((await file.header(0, LENGTH_BYTES)).buffer).getBigUint64(0, true);
  const dataStart = LENGTH_BYTES + Number(length);
  const header = await file.header(LENGTH_BYTES, dataStart);
  // Some writers pad with zeros instead of spaces.
  const parsed = parseJson('its header', header.subarray(0, header.findLastIndex(Boolean) + 1));
  if (!isRecord(parsed)) throw damaged('its header is corrupted');
  const described = Object.entries(parsed)
    .filter(([name]) => name !== METADATA)
    .map(([name, info]) => describedEntry(file, dataStart, name, info));

  let at = dataStart;
  for (const [{ name }, start, end] of described.toSorted((a, b) => a[1] - b[1] || a[2] - b[2])) {
    file.checkHolds(end, `the tensor ${quoted(name)}`);
    if (start !== at)
      throw aboutTensor(
        name,
        damaged(`it ${start < at ? 'overlaps' : 'leaves a hole after'} the bytes before it`),
      );
    at = end;
  }
  // A transfer in text mode does that, and shifts the values as it goes.
  if (at < file.size)
    throw damaged(`it has ${file.size - at} trailing bytes after its last tensor, so it is corrupted`);

  const notes = Object.entries(isRecord(parsed[METADATA]) ? parsed[METADATA] : {});
  const metadata = Object.fromEntries(
    notes.filter((note): note is [string, string] => typeof note[1] === 'string'),
  );
  return { entries: described.map(([entry]) => entry), metadata, header };
}

/** The JSON that says which shard holds each tensor. */
export async function readShards(
  index: InputFile,
  { weight_map: shardOf, metadata }: Record<string, unknown>,
  loading: Loading,
  select: Select,
): Promise<Contents> {
  if (!isRecord(shardOf) || !Object.values(shardOf).every((path) => typeof path === 'string'))
    throw damaged('its weight_map is corrupted');
  const wanted = Object.entries(shardOf as Record<string, string>).filter(([name]) => select(name));
  if (loading.wantsAll && isRecord(metadata) && isCount(metadata.total_size))
    loading.expect(metadata.total_size);
  const opening = [...new Set(wanted.map(([, path]) => path))].map(async (path) => {
    const file = await index.sibling(path);
    const { entries } = await inFile(file.name, () => readSafetensors(file));
    return [path, new Map(entries.map((entry) => [entry.name, entry]))] as const;
  });
  const shards = new Map(await Promise.all(opening));
  const entries = wanted.map(([name, path]) => {
    const entry = shards.get(path)?.get(name);
    if (!entry) throw aboutTensor(name, damaged(`it is missing from the shard ${quoted(path)}`));
    return entry;
  });
  return { entries };
}

export function metadataOf(given: unknown): Record<string, string> {
  if (!isRecord(given)) throw invalid(`metadata must be an object of strings, not ${show(given)}`);
  for (const [key, value] of Object.entries(given))
    if (typeof value !== 'string')
      throw invalid(`the metadata ${show(key)} must be a string, not ${show(value)}`);
  return { ...(given as Record<string, string>) };
}

/** The widest dtypes go first, so that every tensor is aligned. */
export const inFileOrder = <T extends Spec>(tensors: ReadonlyMap<string, T>): [string, T][] =>
  [...tensors].sort(([, a], [, b]) => bytesPerElement(b.dtype) - bytesPerElement(a.dtype));

/** The header, with its length before it. `trailer` describes one more tensor of raw bytes, after all the others. */
export function headerOf(
  tensors: ReadonlyMap<string, Spec>,
  metadata: Readonly<Record<string, string>> | undefined,
  trailer?: readonly [name: string, bytes: number],
): Uint8Array {
  if (tensors.has(METADATA)) throw invalid(`safetensors keeps the name ${METADATA} for itself`);
  const described = new Map<string, unknown>([[METADATA, metadata], ...tensors]);
  let at = 0;
  const describe = (name: string, dtype: string, shape: readonly number[], bytes: number): unknown =>
    described.set(name, { dtype, shape, data_offsets: [at, (at += bytes)] });
  for (const [name, spec] of inFileOrder(tensors))
    describe(name, DTYPES[spec.dtype].safetensors, spec.shape, bytesOf(unpackedSpec(spec)));
  if (trailer) describe(trailer[0], 'U8', [trailer[1]], trailer[1]);
  const json = new TextEncoder().encode(JSON.stringify(Object.fromEntries(described)));
  const header = new Uint8Array(LENGTH_BYTES + Math.ceil(json.length / 8) * 8).fill(' '.charCodeAt(0));
  new DataView(header.buffer).setBigUint64(0, BigInt(header.length - LENGTH_BYTES), true);
  header.set(json, LENGTH_BYTES);
  return header;
}

export function safetensorsFile(tensors: Snapshot, metadata?: Readonly<Record<string, string>>): OutputFile {
  const header = headerOf(tensors, metadata);
  return {
    suffix: '',
    size: header.length + sizeOfAll(tensors),
    async *contents() {
      yield header;
      for await (const [, bytes] of valuesOf(inFileOrder(tensors))) yield bytes;
    },
  };
}
