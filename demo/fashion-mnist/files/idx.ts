// The idx format: two zero bytes, an element type, a rank, the sizes as big-endian uint32, then the elements.

import { formatCount, formatCountOf, formatMegabytes } from '../../shared/format.js';
import { CLASSES, PIXELS, SIDE } from '../dataset.js';
import { ContentReader, FileFault } from './content-reader.js';

const UNSIGNED_BYTE = 0x08;
const MOST_EXAMPLES = 100_000;
const LARGEST_FILE_BYTES = 80e6;

export interface IdxFile {
  readonly name: string;
  readonly kind: 'images' | 'labels';
  readonly count: number;
  readonly bytes: Uint8Array;
}

/** Reads 28 x 28 images or their labels. It rejects with a message that names the file and what is wrong. */
export async function readIdx(file: File): Promise<IdxFile> {
  let reader: ContentReader | undefined;
  try {
    if (file.size > LARGEST_FILE_BYTES) {
      throw new FileFault(
        `is too large: ${formatMegabytes(file.size)}, where the limit is ${formatMegabytes(LARGEST_FILE_BYTES)}`,
      );
    }
    reader = await ContentReader.open(file);
    const kind = await readKind(reader);
    const count = await readCount(reader, kind);
    return { name: file.name, kind, count, bytes: await readElements(reader, kind, count) };
  } catch (error) {
    throw error instanceof FileFault ? new Error(`${file.name} ${error.message}.`) : error;
  } finally {
    reader?.close();
  }
}

async function readKind(reader: ContentReader): Promise<IdxFile['kind']> {
  const magic = await reader.read(4);
  const [first, second, type, rank] = magic;
  if (magic.length === 0) throw new FileFault('is empty');
  if (String.fromCharCode(first, second) === 'PK') throw new FileFault('is a zip archive. Unpack it first');
  if (magic.length < 4 || first !== 0 || second !== 0 || type < UNSIGNED_BYTE)
    throw new FileFault('is not an idx file');
  if (type !== UNSIGNED_BYTE) throw new FileFault('does not hold unsigned bytes, as images and labels do');
  if (rank === 1) return 'labels';
  if (rank === 3) return 'images';
  throw new FileFault(`has ${rank} dimensions, where images have 3 and labels 1`);
}

async function readSize(reader: ContentReader): Promise<number> {
  const bytes = await reader.read(4);
  if (bytes.length < 4) throw new FileFault('is truncated: it ends inside its header');
  return new DataView(bytes.buffer).getUint32(0);
}

async function readCount(reader: ContentReader, kind: IdxFile['kind']): Promise<number> {
  const count = await readSize(reader);
  if (kind === 'images') {
    const [height, width] = [await readSize(reader), await readSize(reader)];
    if (height !== SIDE || width !== SIDE) {
      throw new FileFault(`holds images of ${height} × ${width} pixels, not ${SIDE} × ${SIDE}`);
    }
  }
  if (count === 0) throw new FileFault(`holds no ${kind}`);
  if (count > MOST_EXAMPLES) {
    throw new FileFault(
      `is too large: it declares ${formatCount(count)} ${kind}, where the limit is ${formatCount(MOST_EXAMPLES)}`,
    );
  }
  return count;
}

async function readElements(
  reader: ContentReader,
  kind: IdxFile['kind'],
  count: number,
): Promise<Uint8Array> {
  const bytesEach = kind === 'images' ? PIXELS : 1;
  const declared = `the ${formatCountOf(count, kind)} that it declares`;
  const bytes = await reader.read(count * bytesEach);
  const found = Math.floor(bytes.length / bytesEach);
  if (found < count) throw new FileFault(`is truncated: it holds ${formatCount(found)} of ${declared}`);
  // Reading on to the end also has gzip verify its checksum.
  if ((await reader.read(1)).length > 0) throw new FileFault(`holds more than ${declared}`);
  const badLabel = kind === 'labels' ? bytes.find((label) => label >= CLASSES.length) : undefined;
  if (badLabel !== undefined) {
    throw new FileFault(`holds the label ${badLabel}, but the classes go from 0 to ${CLASSES.length - 1}`);
  }
  return bytes;
}
