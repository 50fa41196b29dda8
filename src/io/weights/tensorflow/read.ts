// Reads a TensorFlow checkpoint's index. No data file is opened until a tensor in it is read.

import { BinaryReader, BinaryWriter } from '@bufbuild/protobuf/wire';
import { sameShape, sizeOf, type Shape } from '../../../protocol/shape.js';
import { invalid } from '../../../protocol/status.js';
import { crc32c, masked } from '../../checksums.js';
import { damaged, inFile, parsing, quoted, tooLarge, unsupported } from '../../errors.js';
import type { InputFile } from '../../input-file.js';
import { KINDS, type Element } from '../elements.js';
import {
  checkByteCount,
  entryOf,
  isCount,
  refusedEntry,
  shapeIn,
  stridesOf,
  type Contents,
  type Entry,
  type Piece,
} from '../entry.js';
import { BUNDLE_VERSION, BundleEntry, BundleHeader, shardSuffix, sliceKey } from './bundle.js';
import { readTable, type Row } from './table.js';
import { DATA_TYPE, ELEMENTS } from './tensors.js';

export interface Checkpoint extends Contents {
  /** The values of a string tensor, such as the object graph, or `undefined` if there is none of that name. */
  strings(name: string): Promise<Uint8Array[] | undefined>;
}

const NOT_WEIGHTS: readonly number[] = [DATA_TYPE.string, DATA_TYPE.resource, DATA_TYPE.variant];

/** Each pair of slices is tested for overlap. */
const MOST_SLICES = 4096;

/** The first byte of the header in the format before TensorFlow 0.12, whose field 1 is a message. */
const LEGACY_TAG = 0x0a;

interface Box {
  readonly begin: readonly number[];
  readonly shape: Shape;
}

const overlap = (a: Box, b: Box): boolean =>
  a.begin.every(
    (start, axis) =>
      Math.max(start, b.begin[axis]) < Math.min(start + a.shape[axis], b.begin[axis] + b.shape[axis]),
  );

function checkTiling(boxes: readonly Box[], whole: Shape): void {
  const isInside = ({ begin, shape }: Box): boolean =>
    begin.length === whole.length &&
    begin.every(
      (start, axis) => isCount(start) && isCount(shape[axis]) && start + shape[axis] <= whole[axis],
    );
  if (!boxes.every(isInside)) throw damaged('a slice lies outside it');
  if (boxes.some((box, i) => boxes.some((other, j) => j < i && overlap(box, other))))
    throw damaged('its slices overlap');
  if (boxes.reduce((total, { shape }) => total + sizeOf(shape), 0) < sizeOf(whole))
    throw invalid('its slices do not cover it');
}

/** The checksum covers the lengths as 32-bit numbers, though they are stored as varints. */
export function stringsChecksum(
  lengths: readonly number[],
  rest: Uint8Array,
): { ofLengths: number; ofAll: number } {
  const wide = lengths.reduce((writer, length) => writer.fixed32(length), new BinaryWriter()).finish();
  const ofLengths = masked(crc32c(wide));
  const prefix = crc32c(new BinaryWriter().fixed32(ofLengths).finish(), crc32c(wide));
  return { ofLengths, ofAll: masked(crc32c(rest, prefix)) };
}

function stringsIn(bytes: Uint8Array, count: number, checksum: number): Uint8Array[] {
  const reader = new BinaryReader(bytes);
  const lengths = [];
  while (lengths.length < count) lengths.push(reader.uint32());
  let at = reader.pos + 4;
  if (stringsChecksum(lengths, bytes.subarray(at)).ofAll !== checksum)
    throw damaged('the checksum of a string does not match, so the file is corrupted');
  return lengths.map((length) => bytes.subarray(at, (at += length)));
}

function headerIn([first]: readonly Row[]): BundleHeader {
  if (first?.[0].length !== 0) throw damaged('the index has no header');
  if (first[1][0] === LEGACY_TAG)
    throw unsupported('it is a V1 checkpoint. Save it again with TensorFlow 1.0 or later');
  const header = parsing('its header', () => BundleHeader.decode(first[1]));
  const { minConsumer = 0 } = header.version ?? {};
  if (minConsumer > BUNDLE_VERSION)
    throw invalid(`it needs a reader of version ${minConsumer}, not ${BUNDLE_VERSION}`);
  return header;
}

async function dataFile(index: InputFile, name: string): Promise<InputFile> {
  const file = await index.sibling(`./${name}`);
  // As in TensorFlow.
  file.codeIfShort = 'OUT_OF_RANGE';
  return file;
}

export async function openCheckpoint(index: InputFile): Promise<Checkpoint> {
  return inFile(index.name, async () => checkpointOf(index, readTable(await index.header())));
}

function checkpointOf(index: InputFile, rows: readonly Row[]): Checkpoint {
  const { shardCount, endianness } = headerIn(rows);
  const valueByKey = new Map(rows.filter(([key]) => key[0] === 0).map(([key, value]) => [key.join(), value]));
  const shards = new Map<number, Piece['file']>();
  const decoded = (value: Uint8Array): BundleEntry => parsing('an entry', () => BundleEntry.decode(value));
  const shapeOf = (name: string, { shape }: BundleEntry): Shape =>
    shapeIn(name, shape?.dim.map(({ size }) => size) ?? []);

  const spanOf = ({ shard, offset, size }: BundleEntry): Pick<Piece, 'file' | 'start' | 'end'> => {
    if (!isCount(shard) || shard >= shardCount || !isCount(offset) || !isCount(size))
      throw damaged('the place of a tensor is corrupted');
    const path = index.baseName.replace(/\.index$/, '') + shardSuffix(shard, shardCount);
    if (!shards.has(shard)) shards.set(shard, () => dataFile(index, path));
    return { file: shards.get(shard)!, start: offset, end: offset + size };
  };
  const pieceOf = (name: string, stored: BundleEntry, element: Element): Piece => {
    checkByteCount(name, element, shapeOf(name, stored), stored.size);
    return { ...spanOf(stored), element, isBigEndian: endianness === 1, checksum: stored.checksum };
  };
  const slicesOf = (key: Uint8Array, name: string, whole: BundleEntry, element: Element): Piece[] => {
    const shape = shapeOf(name, whole);
    if (whole.slices.length > MOST_SLICES) throw tooLarge(`it has more than ${MOST_SLICES} slices`);
    const boxes = whole.slices.map(({ extents }) => ({
      begin: extents.map(({ start }) => start),
      shape: extents.map(({ length }, axis) => length ?? shape[axis]),
    }));
    checkTiling(boxes, shape);
    const strides = stridesOf(shape);
    return boxes.map((box, i) => {
      const value = valueByKey.get(sliceKey(key, whole.slices[i].extents).join());
      const slice = value && decoded(value);
      if (slice?.dtype !== whole.dtype || !sameShape(shapeOf(name, slice), box.shape))
        throw damaged('a slice of it is missing');
      const offset = box.begin.reduce((sum, start, axis) => sum + start * strides[axis], 0);
      return { ...pieceOf(name, slice, element), layout: { offset, shape: box.shape, strides } };
    });
  };

  const entries: Entry[] = [];
  const others = new Map<string, BundleEntry>();
  const names = new TextDecoder('utf-8', { ignoreBOM: true });
  for (const [key, value] of rows) {
    if (!key[0]) continue;
    const [name, stored] = [names.decode(key), decoded(value)];
    const element = ELEMENTS[stored.dtype];
    if (NOT_WEIGHTS.includes(stored.dtype)) others.set(name, stored);
    else if (!element)
      entries.push(
        refusedEntry(index, name, unsupported(`TensorFlow's dtype ${stored.dtype} is not supported`)),
      );
    else {
      const spec = { dtype: KINDS[element].dtype, shape: shapeOf(name, stored) };
      const plain = stored.slices.length === 0 && [pieceOf(name, stored, element)];
      try {
        entries.push(entryOf(index, name, spec, plain || slicesOf(key, name, stored, element)));
      } catch (error) {
        entries.push(refusedEntry(index, name, error));
      }
    }
  }

  const strings: Checkpoint['strings'] = async (name) => {
    const stored = others.get(name);
    if (stored?.dtype !== DATA_TYPE.string) return undefined;
    const { file: open, start, end } = spanOf(stored);
    const file = await open();
    const bytes = await file.header(start, end);
    return inFile(file.name, () =>
      parsing(quoted(name), () => stringsIn(bytes, sizeOf(shapeOf(name, stored)), stored.checksum)),
    );
  };
  return { entries, strings };
}
