// Reads a TensorFlow checkpoint's index. No data file is opened until a tensor in it is read.

import { BinaryReader } from '@bufbuild/protobuf/wire';
import { sameShape, sizeOf, type Shape } from '../../../protocol/shape.js';
import { invalid } from '../../../protocol/status.js';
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
import { BUNDLE_VERSION, shardSuffix, sliceKey, stringsChecksum } from './bundle.js';
import {
  BundleEntrySchema,
  BundleHeaderSchema,
  type BundleEntry,
  type BundleHeader,
} from './checkpoint_pb.js';
import { elementOf, typeName } from './data-types.js';
import { decode, sizesIn } from './messages.js';
import { readTable, type Row } from './table.js';

export interface Checkpoint extends Contents {
  /** The values of a string tensor, such as the object graph, or `undefined` if there is none of that name. */
  strings(name: string): Promise<Uint8Array[] | undefined>;
}

const NOT_WEIGHTS = ['string', 'resource', 'variant'];

/** Each pair of slices is tested for overlap, so their number needs a limit. */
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
  const header = decode('its header', BundleHeaderSchema, first[1]);
  const { minConsumer = 0 } = header.version ?? {};
  if (minConsumer > BUNDLE_VERSION)
    throw invalid(`it needs a reader of version ${minConsumer}, not ${BUNDLE_VERSION}`);
  return header;
}

async function dataFile(index: InputFile, name: string): Promise<InputFile> {
  const file = await index.sibling(`./${name}`);
  // TensorFlow reports a data file that is too short with this code.
  file.codeIfShort = 'OUT_OF_RANGE';
  return file;
}

export async function openCheckpoint(index: InputFile): Promise<Checkpoint> {
  return inFile(index.name, async () => checkpointOf(index, readTable(await index.header())));
}

function checkpointOf(index: InputFile, rows: readonly Row[]): Checkpoint {
  const { numShards, endianness } = headerIn(rows);
  const valueByKey = new Map(rows.filter(([key]) => key[0] === 0).map(([key, value]) => [key.join(), value]));
  const shards = new Map<number, Piece['file']>();
  const decoded = (value: Uint8Array): BundleEntry => decode('an entry', BundleEntrySchema, value);
  const shapeOf = (name: string, { shape }: BundleEntry): Shape => shapeIn(name, sizesIn(shape));

  const spanOf = (stored: BundleEntry): Pick<Piece, 'file' | 'start' | 'end'> => {
    const [shard, offset, size] = [stored.shardId, Number(stored.offset), Number(stored.size)];
    if (!isCount(shard) || shard >= numShards || !isCount(offset) || !isCount(size))
      throw damaged('the place of a tensor is corrupted');
    const path = index.baseName.replace(/\.index$/, '') + shardSuffix(shard, numShards);
    if (!shards.has(shard)) shards.set(shard, () => dataFile(index, path));
    return { file: shards.get(shard)!, start: offset, end: offset + size };
  };
  const pieceOf = (name: string, stored: BundleEntry, element: Element): Piece => {
    checkByteCount(name, element, shapeOf(name, stored), Number(stored.size));
    return { ...spanOf(stored), element, isBigEndian: endianness === 1, checksum: stored.crc32c };
  };
  const slicesOf = (key: Uint8Array, name: string, whole: BundleEntry, element: Element): Piece[] => {
    const shape = shapeOf(name, whole);
    if (whole.slices.length > MOST_SLICES) throw tooLarge(`it has more than ${MOST_SLICES} slices`);
    const boxes = whole.slices.map(({ extent }) => ({
      begin: extent.map(({ start }) => Number(start)),
      shape: extent.map(({ length }, axis) => Number(length ?? shape[axis])),
    }));
    checkTiling(boxes, shape);
    const strides = stridesOf(shape);
    return boxes.map((box, i) => {
      const value = valueByKey.get(sliceKey(key, whole.slices[i]).join());
      const slice = value && decoded(value);
      if (slice?.dtype !== whole.dtype || !sameShape(shapeOf(name, slice), box.shape))
        throw damaged('a slice of it is missing');
      const offset = box.begin.reduce((sum, start, axis) => sum + start * strides[axis], 0);
      return { ...pieceOf(name, slice, element), destination: { offset, shape: box.shape, strides } };
    });
  };

  const entries: Entry[] = [];
  const others = new Map<string, BundleEntry>();
  const names = new TextDecoder('utf-8', { ignoreBOM: true });
  for (const [key, value] of rows) {
    if (!key[0]) continue;
    const [name, stored] = [names.decode(key), decoded(value)];
    const element = elementOf(stored.dtype);
    if (NOT_WEIGHTS.includes(typeName(stored.dtype))) others.set(name, stored);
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
    if (!stored || typeName(stored.dtype) !== 'string') return undefined;
    const { file: open, start, end } = spanOf(stored);
    const file = await open();
    const bytes = await file.header(start, end);
    return inFile(file.name, () =>
      parsing(quoted(name), () => stringsIn(bytes, sizeOf(shapeOf(name, stored)), stored.crc32c)),
    );
  };
  return { entries, strings };
}
